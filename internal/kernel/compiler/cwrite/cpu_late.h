// How many lanes, from the first, keep start + stride * lane from 0 to below limit.
XK_FUNC i64 xk_fit_i64(i64 start, i64 stride, i64 limit) {
  u64 room = stride > 0 ? ((u64)limit - 1 - (u64)start) / (u64)stride : (u64)start / (u64)-stride;
  return (u64)start < (u64)limit ? (i64)xk_min_u64(room, 1ull << 40) + 1 : 0;
}

// The total of 64 partial sums, added as a tree.
#define XK_TOTAL(T)                                                                        \
  XK_FUNC T xk_total_##T(T *sums) {                                                        \
    typedef T eight __attribute__((vector_size(8 * sizeof(T)), may_alias));                \
    typedef T four __attribute__((vector_size(4 * sizeof(T)), may_alias));                 \
    XK_VECTOR for (int i = 0; i < 16; i++) {                                               \
      sums[i] = (sums[i] + sums[i + 16]) + (sums[i + 32] + sums[i + 48]);                  \
    }                                                                                      \
    *(eight *)sums += *(eight *)(sums + 8);                                                \
    four last = *(four *)sums + *(four *)(sums + 4);                                       \
    return (last[0] + last[2]) + (last[1] + last[3]);                                      \
  }
XK_TOTAL(f32)
XK_TOTAL(f64)

#define XK_ATOMIC(name, T, next)                                                                     \
  XK_FUNC T xk_atomic_##name##_##T(T *p, T x) {                                                      \
    T old, changed;                                                                                  \
    __atomic_load(p, &old, __ATOMIC_RELAXED);                                                        \
    do changed = next;                                                                               \
    while (!__atomic_compare_exchange(p, &old, &changed, true, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)); \
    return old;                                                                                      \
  }
#define XK_ATOMICS(T) XK_ATOMIC(min, T, xk_min_##T(old, x)) XK_ATOMIC(max, T, xk_max_##T(old, x))
#define XK_INTEGER_ATOMICS(T) \
  XK_ATOMICS(T) XK_FUNC T xk_atomic_add_##T(T *p, T x) { return __atomic_fetch_add(p, x, __ATOMIC_SEQ_CST); }
XK_INTEGER_ATOMICS(i32)
XK_INTEGER_ATOMICS(i64)
XK_INTEGER_ATOMICS(u32)
XK_INTEGER_ATOMICS(u64)
XK_ATOMICS(f32)
XK_ATOMICS(f64)
XK_ATOMIC(add, f32, old + x)
XK_ATOMIC(add, f64, old + x)

#undef XK_FUNC
#define XK_FUNC static inline
