// What generated code needs of its machine, for NVRTC. It goes before that code, which users commit, so names may be
// added here and none may change its meaning.

#define XK_FUNC static __device__ __forceinline__
#define XK_TABLE static __device__ const

// Each of these is exact, or rounded once as IEEE 754 says.
#define XK_FLOAT_FUNCTIONS(T, name, suffix)                                    \
  XK_FUNC T xk_sqrt_##name(T x) { return sqrt##suffix(x); }                    \
  XK_FUNC T xk_floor_##name(T x) { return floor##suffix(x); }                  \
  XK_FUNC T xk_ceil_##name(T x) { return ceil##suffix(x); }                    \
  XK_FUNC T xk_trunc_##name(T x) { return trunc##suffix(x); }                  \
  XK_FUNC T xk_rint_##name(T x) { return rint##suffix(x); }                    \
  XK_FUNC T xk_abs_##name(T x) { return fabs##suffix(x); }                     \
  XK_FUNC T xk_fma_##name(T x, T y, T z) { return fma##suffix(x, y, z); }      \
  XK_FUNC T xk_muladd_##name(T x, T y, T z) { return fma##suffix(x, y, z); }
XK_FLOAT_FUNCTIONS(float, f32, f)
XK_FLOAT_FUNCTIONS(double, f64, )

XK_FUNC unsigned xk_bits_f32(float x) { return __float_as_uint(x); }
XK_FUNC float xk_frombits_f32(unsigned x) { return __uint_as_float(x); }
XK_FUNC unsigned long long xk_bits_f64(double x) { return __double_as_longlong(x); }
XK_FUNC double xk_frombits_f64(unsigned long long x) { return __longlong_as_double(x); }

XK_FUNC int xk_popcount_u32(unsigned x) { return __popc(x); }
XK_FUNC int xk_popcount_u64(unsigned long long x) { return __popcll(x); }
XK_FUNC int xk_clz_u32(unsigned x) { return __clz(x); }
XK_FUNC int xk_clz_u64(unsigned long long x) { return __clzll(x); }
XK_FUNC int xk_ctz_u32(unsigned x) { return __clz(__brev(x)); }
XK_FUNC int xk_ctz_u64(unsigned long long x) { return __clzll(__brevll(x)); }
XK_FUNC unsigned long long xk_mulhi_u64(unsigned long long x, unsigned long long y) { return __umul64hi(x, y); }

// An atomic instruction on a thread's own array would kill the context, and is not needed there.
#define XK_ATOMIC(operation, name, T, shared, own)                \
  XK_FUNC T xk_atomic_##operation##_##name(T *p, T v) {           \
    if (__isGlobal(p)) return shared;                             \
    T old = *p;                                                   \
    *p = own;                                                     \
    return old;                                                   \
  }

#define XK_INTEGER_ATOMICS(name, T, U)                            \
  XK_ATOMIC(add, name, T, atomicAdd((U *)p, (U)v), (U)old + (U)v) \
  XK_ATOMIC(min, name, T, atomicMin(p, v), v < old ? v : old)     \
  XK_ATOMIC(max, name, T, atomicMax(p, v), v > old ? v : old)
XK_INTEGER_ATOMICS(i32, int, unsigned)
XK_INTEGER_ATOMICS(u32, unsigned, unsigned)
XK_INTEGER_ATOMICS(i64, long long, unsigned long long)
XK_INTEGER_ATOMICS(u64, unsigned long long, unsigned long long)

// As in Go, min and max keep a NaN, and put -0 below 0. A GPU's own addition of float32 flushes subnormal numbers,
// which makes no difference once the addend is 2^-100 or more.
#define XK_FLOAT_ATOMICS(name, T, U, unflushed)                                                                     \
  XK_FUNC T xkd_sum_##name(T a, T b) { return a + b; }                                                              \
  XK_FUNC T xkd_min_##name(T a, T b) {                                                                              \
    return a != a || a < b ? a : a == b ? xk_frombits_##name(xk_bits_##name(a) | xk_bits_##name(b)) : b;            \
  }                                                                                                                 \
  XK_FUNC T xkd_max_##name(T a, T b) {                                                                              \
    return a != a || a > b ? a : a == b ? xk_frombits_##name(xk_bits_##name(a) & xk_bits_##name(b)) : b;            \
  }                                                                                                                 \
  template <T combine(T, T)> XK_FUNC T xkd_update_##name(T *p, T v) {                                               \
    for (U seen = *(volatile U *)p, old;;) {                                                                        \
      U next = xk_bits_##name(combine(xk_frombits_##name(old = seen), v));                                          \
      if (next == old || (seen = atomicCAS((U *)p, old, next)) == old) return xk_frombits_##name(old);              \
    }                                                                                                               \
  }                                                                                                                 \
  XK_ATOMIC(add, name, T, unflushed ? atomicAdd(p, v) : xkd_update_##name<xkd_sum_##name>(p, v), old + v)           \
  XK_ATOMIC(min, name, T, xkd_update_##name<xkd_min_##name>(p, v), xkd_min_##name(old, v))                          \
  XK_ATOMIC(max, name, T, xkd_update_##name<xkd_max_##name>(p, v), xkd_max_##name(old, v))
XK_FLOAT_ATOMICS(f32, float, unsigned, fabsf(v) >= 0x1p-100f)
XK_FLOAT_ATOMICS(f64, double, unsigned long long, true)

// A team is a block of XKD_LANES threads, a multiple of 32, that compute one member together.
XK_FUNC long long xk_lane_i64(long long) { return threadIdx.x; }
XK_FUNC long long xk_lanes_i64(long long) { return XKD_LANES; }
XK_FUNC long long xk_barrier_i64(long long) {
  __syncthreads();
  return 0;
}

// Combines the values of all lanes. Each gets the same bits, since the operation commutes and all use one order.
template <class T, class Operation> XK_FUNC T xkd_combine(T value, Operation operation) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2) value = operation(value, __shfl_xor_sync(~0u, value, distance));
  if (XKD_LANES <= 32) return value;
  __shared__ T of_warp[(XKD_LANES + 31) / 32];
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
#pragma unroll
  for (int warp = 1; warp < XKD_LANES / 32; warp++) value = operation(value, of_warp[warp]);
  __syncthreads();  // The next use may overwrite the array.
  return value;
}

#define XK_TEAM(operation, name, T, result) \
  XK_FUNC T xk_team##operation##_##name(T value) { return xkd_combine(value, [](T a, T b) -> T { return result; }); }
#define XK_INTEGER_TEAM(name, T, U)                                                          \
  XK_TEAM(add, name, T, (U)a + (U)b) XK_TEAM(min, name, T, a < b ? a : b) XK_TEAM(max, name, T, a > b ? a : b) \
  XK_TEAM(and, name, T, a & b) XK_TEAM(or, name, T, a | b) XK_TEAM(xor, name, T, a ^ b)
#define XK_FLOAT_TEAM(name, T) \
  XK_TEAM(add, name, T, a + b) XK_TEAM(min, name, T, xkd_min_##name(a, b)) XK_TEAM(max, name, T, xkd_max_##name(a, b))
XK_INTEGER_TEAM(i32, int, unsigned)
XK_INTEGER_TEAM(u32, unsigned, unsigned)
XK_INTEGER_TEAM(i64, long long, unsigned long long)
XK_INTEGER_TEAM(u64, unsigned long long, unsigned long long)
XK_FLOAT_TEAM(f32, float)
XK_FLOAT_TEAM(f64, double)
