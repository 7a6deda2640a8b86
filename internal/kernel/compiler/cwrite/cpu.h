#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2 || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "xlacall's kernels compute as Go does, so they cannot be built with -ffast-math, -funsafe-math-optimizations or their parts"
#endif

// Results must have Go's bits, so nothing is fused unless the code asks. Nothing reads the exception flags.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wpass-failed"
#define XK_VECTOR _Pragma("clang loop vectorize(assume_safety)")
#else
#pragma GCC optimize("O2", "no-trapping-math", "fp-contract=off", "tree-vectorize", "vect-cost-model=dynamic")
// These would turn choices between values back into branches.
#pragma GCC optimize("no-thread-jumps", "no-tree-sink", "no-tree-pre")
#define XK_VECTOR _Pragma("GCC ivdep")
#endif
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wtautological-compare"

#include <stdbool.h>

#define XK_FUNC static inline __attribute__((always_inline))
#define XK_TABLE static const
#define XK_UNLIKELY(x) __builtin_expect(x, 0)
#define XK_SCALAR __asm__ volatile("")
#define XK_MOVE __builtin_memmove

// Declared so, they do not set errno, and become instructions.
float sqrtf(float) __attribute__((const));
double sqrt(double) __attribute__((const));
float fmaf(float, float, float) __attribute__((const));
double fma(double, double, double) __attribute__((const));

#define XK_FLOAT_MACHINE(name, T, U, f)                                       \
  XK_FUNC T xk_sqrt_##name(T x) { return sqrt##f(x); }                        \
  XK_FUNC T xk_fma_##name(T x, T y, T z) { return fma##f(x, y, z); }          \
  XK_FUNC T xk_abs_##name(T x) { return __builtin_fabs##f(x); }               \
  XK_FUNC T xk_floor_##name(T x) { return __builtin_floor##f(x); }            \
  XK_FUNC T xk_ceil_##name(T x) { return __builtin_ceil##f(x); }              \
  XK_FUNC T xk_trunc_##name(T x) { return __builtin_trunc##f(x); }            \
  XK_FUNC T xk_rint_##name(T x) { return __builtin_rint##f(x); }              \
  XK_FUNC U xk_bits_##name(T x) { return (union { T f_; U u; }){.f_ = x}.u; } \
  XK_FUNC T xk_frombits_##name(U x) { return (union { T f_; U u; }){.u = x}.f_; }
XK_FLOAT_MACHINE(f32, float, unsigned, f)
XK_FLOAT_MACHINE(f64, double, unsigned long long, )

#define xk_muladd_f32 XK_MULADD(f32)
#define xk_muladd_f64 XK_MULADD(f64)
XK_FUNC float xk_unfused_f32(float x, float y, float z) { return x * y + z; }
XK_FUNC double xk_unfused_f64(double x, double y, double z) { return x * y + z; }

#define xk_popcount_u32 __builtin_popcount
#define xk_popcount_u64 __builtin_popcountll
#define xk_clz_u32 __builtin_clz
#define xk_clz_u64 __builtin_clzll
#define xk_ctz_u32 __builtin_ctz
#define xk_ctz_u64 __builtin_ctzll
#define xk_mulhi_u64(x, y) ((u64)((unsigned __int128)(x) * (y) >> 64))
