typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// An argument of an entry: a buffer, with the length of one member and the distance to the next, or a
// scalar, whose bits are in len.
typedef struct {
  void *data;
  i64 len, step;
} xk_arg;

// What the code needs of the thread that runs it. A GPU's has only the first three fields set.
typedef struct {
  i64 site, index, length;  // the check that failed, and the two numbers that it compared
  i64 member;               // where it failed
  u64 top, end;             // the free part of the arena
  u64 stack;                // the address below which no call may start
  const volatile i32 *canceled;
  const xk_arg *variables;
} xk_thread;

#ifndef XK_UNLIKELY
#define XK_UNLIKELY(x) (x)
#endif
#define XK_CHECK(index, limit, site) \
  if (XK_UNLIKELY((u64)(index) >= (u64)(limit))) return xk_fail(thread, site, index, limit)

XK_FUNC int xk_fail(xk_thread *thread, i64 site, i64 index, i64 length) {
  thread->site = site;
  thread->index = index;
  thread->length = length;
  return 1;
}

// Go's integer operations, where C's are undefined. A division by zero has failed its check before.
#define XK_INTEGER(T, U, bits, is_signed)                                                         \
  XK_FUNC T xk_min_##T(T x, T y) { return x < y ? x : y; }                                        \
  XK_FUNC T xk_max_##T(T x, T y) { return x > y ? x : y; }                                        \
  XK_FUNC T xk_div_##T(T x, T y) { return is_signed && y == (T)-1 ? (T)(0 - (U)x) : y ? x / y : 0; } \
  XK_FUNC T xk_rem_##T(T x, T y) { return y == 0 || (is_signed && y == (T)-1) ? 0 : x % y; }      \
  XK_FUNC T xk_shl_##T(T x, U n) {                                                                \
    T shifted = (T)((U)x << (n & (bits - 1)));                                                    \
    return n < bits ? shifted : 0;                                                                \
  }                                                                                               \
  XK_FUNC T xk_shr_##T(T x, U n) {                                                                \
    T shifted = x >> (n < bits - 1 ? n : bits - 1);                                               \
    return is_signed || n < bits ? shifted : 0;                                                   \
  }
XK_INTEGER(i8, u32, 8, 1)
XK_INTEGER(i16, u32, 16, 1)
XK_INTEGER(i32, u32, 32, 1)
XK_INTEGER(i64, u64, 64, 1)
XK_INTEGER(u8, u32, 8, 0)
XK_INTEGER(u16, u32, 16, 0)
XK_INTEGER(u32, u32, 32, 0)
XK_INTEGER(u64, u64, 64, 0)

#define XK_COUNTS(T, bits)                                              \
  XK_FUNC T xk_ones_##T(T x) { return xk_popcount_##T(x); }             \
  XK_FUNC T xk_length_##T(T x) { return x ? bits - xk_clz_##T(x) : 0; } \
  XK_FUNC T xk_trailing_##T(T x) { return x ? xk_ctz_##T(x) : bits; }
XK_COUNTS(u32, 32)
XK_COUNTS(u64, 64)

XK_FUNC u64 xk_swap(u64 x, u64 mask, int n) { return (x & mask) << n | (x >> n & mask); }
XK_FUNC u64 xk_reversebytes_u64(u64 x) {
  return xk_swap(xk_swap(xk_swap(x, 0x00ff00ff00ff00ffull, 8), 0x0000ffff0000ffffull, 16), 0xffffffffull, 32);
}
XK_FUNC u64 xk_reverse_u64(u64 x) {
  x = xk_swap(xk_swap(x, 0x5555555555555555ull, 1), 0x3333333333333333ull, 2);
  return xk_reversebytes_u64(xk_swap(x, 0x0f0f0f0f0f0f0f0full, 4));
}

// Go's min and max keep a NaN and put -0 below 0; atleast and atmost do so for a bound that is neither. A
// conversion that is out of range gives what it gives on amd64. Its "|" also keeps GCC 12 from turning a
// conversion there and back into a truncation, which can give -0.
#define XK_FLOAT(T, U, bits)                                                                           \
  XK_FUNC T xk_min_##T(T x, T y) { return xk_frombits_##T(xk_bits_##T(x < y ? x : y) | xk_bits_##T(y < x ? y : x)); } \
  XK_FUNC T xk_max_##T(T x, T y) { return -xk_min_##T(-x, -y); }                                       \
  XK_FUNC T xk_atleast_##T(T x, T bound) { return x <= bound ? bound : x; }                            \
  XK_FUNC T xk_atmost_##T(T x, T bound) { return x > bound ? bound : x; }                              \
  XK_FUNC T xk_copysign_##T(T x, T y) {                                                                \
    U sign = (U)1 << (bits - 1);                                                                       \
    return xk_frombits_##T((xk_bits_##T(x) & ~sign) | (xk_bits_##T(y) & sign));                        \
  }                                                                                                    \
  XK_FUNC T xk_round_##T(T x) {                                                                        \
    T whole = xk_trunc_##T(x), away = whole + xk_copysign_##T(1, x);                                   \
    return xk_abs_##T(x - whole) >= (T)0.5 ? away : whole;                                             \
  }                                                                                                    \
  XK_FUNC i32 xk_i32_##T(T x) {                                                                        \
    bool fits = xk_abs_##T(x) < (T)2147483648.0;                                                       \
    return (i32)((u32)(i32)(fits ? x : 0) | (u32)!fits << 31);                                         \
  }                                                                                                    \
  XK_FUNC i64 xk_i64_##T(T x) {                                                                        \
    bool fits = xk_abs_##T(x) < (T)9223372036854775808.0;                                              \
    return (i64)((u64)(i64)(fits ? x : 0) | (u64)!fits << 63);                                         \
  }                                                                                                    \
  XK_FUNC u64 xk_u64_##T(T x) {                                                                        \
    T half = (T)9223372036854775808.0;                                                                 \
    u64 low = (u64)xk_i64_##T(x), high = (u64)xk_i64_##T(x - half) | 1ull << 63;                       \
    return x < half ? low : high;                                                                      \
  }
XK_FLOAT(f32, u32, 32)
XK_FLOAT(f64, u64, 64)

#ifndef XK_MOVE
#define XK_MOVE xk_move
XK_FUNC void xk_move(void *to, const void *from, u64 size) {
  u8 *t = (u8 *)to;
  const u8 *f = (const u8 *)from;
  if ((u64)t <= (u64)f) {
    for (u64 i = 0; i < size; i++) t[i] = f[i];
  } else {
    while (size-- > 0) t[size] = f[size];
  }
}
#endif
