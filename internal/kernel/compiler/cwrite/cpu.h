// The helpers for the CPU, as in common.h.

#define XK_UNLIKELY(x) __builtin_expect(x, 0)

#define XK_SCALAR() __asm__ volatile("")

// Whatever its options say, GCC 12 fuses products that it adds in one lane and subtracts in the next.
#if __GNUC__ >= 12 && !defined(__clang__)
#define XK_ROUND(x) __builtin_assoc_barrier(x)
#else
#define XK_ROUND(x) (x)
#endif

#define XK_POLL() if (XK_UNLIKELY(*thread->canceled)) return 1

#define xk_move(to, from, size) __builtin_memmove(to, from, size)

// It returns memory from the arena, or null if that has no room. The word after its end has the highest top so far.
XK_FUNC void *xk_reserve(xk_thread *thread, u64 count, u64 size) {
  u64 start = (thread->top + 31) & ~31ull;
  if (XK_UNLIKELY(count > (thread->end - start) / size)) return 0;
  thread->top = start + count * size;
  if (thread->top > *(u64 *)thread->end) *(u64 *)thread->end = thread->top;
  return (void *)start;
}

XK_FUNC void *xk_take(xk_thread *thread, u64 count, u64 size) {
  void *start = xk_reserve(thread, count, size);
  return start ? __builtin_memset(start, 0, count * size) : 0;
}

// Declared so, it does not set errno, and becomes an instruction.
$R sqrt$F($R) __attribute__((const));
XK_FUNC $R xk_sqrt_$R($R x) { return sqrt$F(x); }

$R fma$F($R, $R, $R) __attribute__((const));
XK_FUNC $R xk_fma_$R($R x, $R y, $R z) { return fma$F(x, y, z); }

#define xk_muladd_$R(x, y, z) (XK_FUSES ? xk_fma_$R(x, y, z) : ($R)(x) * ($R)(y) + ($R)(z))

XK_FUNC $R xk_abs_$R($R x) { return __builtin_fabs$F(x); }

XK_FUNC $R xk_floor_$R($R x) { return __builtin_floor$F(x); }

XK_FUNC $R xk_ceil_$R($R x) { return __builtin_ceil$F(x); }

XK_FUNC $R xk_trunc_$R($R x) { return __builtin_trunc$F(x); }

XK_FUNC $R xk_rint_$R($R x) { return __builtin_rint$F(x); }

XK_FUNC $U xk_bits_$R($R x) { return (union { $R f; $U u; }){.f = x}.u; }

XK_FUNC $R xk_frombits_$R($U x) { return (union { $R f; $U u; }){.u = x}.f; }

#define xk_popcount_u32(x) __builtin_popcount(x)

#define xk_popcount_u64(x) __builtin_popcountll(x)

#define xk_clz_u32(x) __builtin_clz(x)

#define xk_clz_u64(x) __builtin_clzll(x)

#define xk_ctz_u32(x) __builtin_ctz(x)

#define xk_ctz_u64(x) __builtin_ctzll(x)

#define xk_mulhi_u64(x, y) ((u64)((unsigned __int128)(x) * (y) >> 64))

// How many lanes, from the first, keep start + stride * lane from 0 to below limit.
XK_FUNC i64 xk_fit_i64(i64 start, i64 stride, i64 limit) {
  u64 room = stride > 0 ? ((u64)limit - 1 - (u64)start) / (u64)stride : (u64)start / (u64)-stride;
  return (u64)start < (u64)limit ? (i64)xk_min_u64(room, 1ull << 40) + 1 : 0;
}

// The total of 64 partial sums, added as a tree.
XK_FUNC $R xk_total_$R($R *sums) {
  typedef $R eight __attribute__((vector_size(8 * sizeof($R)), may_alias));
  typedef $R four __attribute__((vector_size(4 * sizeof($R)), may_alias));
  XK_VECTOR for (int i = 0; i < 16; i++) sums[i] = (sums[i] + sums[i + 16]) + (sums[i + 32] + sums[i + 48]);
  *(eight *)sums += *(eight *)(sums + 8);
  four last = *(four *)sums + *(four *)(sums + 4);
  return (last[0] + last[2]) + (last[1] + last[3]);
}

#define XK_UPDATE(T, next)                                                                         \
  T old, changed;                                                                                  \
  __atomic_load(p, &old, __ATOMIC_RELAXED);                                                        \
  do changed = next;                                                                               \
  while (!__atomic_compare_exchange(p, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
  return old

XK_FUNC $T xk_atomic_min_$T($T *p, $T x) { XK_UPDATE($T, xk_min_$T(old, x)); }

XK_FUNC $T xk_atomic_max_$T($T *p, $T x) { XK_UPDATE($T, xk_max_$T(old, x)); }

XK_FUNC $R xk_atomic_add_$R($R *p, $R x) { XK_UPDATE($R, old + x); }

XK_FUNC $I xk_atomic_add_$I($I *p, $I x) { return __atomic_fetch_add(p, x, __ATOMIC_SEQ_CST); }

// A loop in parts, of which run does one. It splits so many times the least work that is worth another core.
typedef struct {
  int (*run)(const void *context, i64 from, i64 to, i64 part, xk_thread *thread);
  const void *context;
  i64 from, to, size, parts;
} xk_loop;
XK_FUNC xk_loop xk_divide(int (*run)(const void *, i64, i64, i64, xk_thread *), const void *context, i64 from, i64 to, f32 times, u64 multiple) {
  u64 last = (u64)to - (u64)from - 1, size = last / (times < 16 ? (u64)(16 * times) : 256) + 1;
  while (multiple > 16 && size < multiple) multiple /= 2;
  size = (size + multiple - 1) / multiple * multiple;
  return (xk_loop){run, context, from, to, (i64)size, (i64)(last / size + 1)};
}

// It has the form of an entry, with parts for members.
static int xk_parts(const xk_arg *given, i64 lo, i64 hi, xk_thread *thread) {
  const xk_loop *loop = (const xk_loop *)given;
  for (u64 top = thread->top; lo < hi; lo++, thread->top = top) {
    u64 from = (u64)loop->from + (u64)lo * (u64)loop->size;
    if (loop->run(loop->context, (i64)from, lo + 1 < loop->parts ? (i64)(from + (u64)loop->size) : loop->to, lo, thread)) return 1;
  }
  return 0;
}

XK_FUNC int xk_spread(const xk_loop *loop, xk_thread *thread) {
  if (thread->spread && loop->parts > 1) return thread->spread((void *)xk_parts, loop, loop->parts, thread);
  return xk_parts((const xk_arg *)loop, 0, loop->parts, thread);
}
