typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8, raw;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64, addr;
typedef float f32;
typedef double f64;
// A buffer, with the length of one member and the distance to the next; or a scalar, whose bits are in len.
typedef struct { void *data; i64 len, step; } xk_arg;
// What the code needs of the thread that runs it. A GPU's has only the first four fields.
typedef struct xk_thread {
  i64 site, index, length, member;  // the check that failed, the two numbers that it compared, and where
  u64 top, end, stack;              // the free part of the arena, and the address below which no call may start
  const volatile i32 *canceled;
  const xk_arg *variables;
  int (*spread)(void *entry, const void *loop, i64 parts, struct xk_thread *);  // runs the parts on all cores, or is null
} xk_thread;
