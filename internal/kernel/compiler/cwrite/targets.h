#undef XK_FUNC
#define XK_FUNC static inline
#define XK(name) XK_JOIN(XK_SET, name)
#define XK_JOIN(set, name) XK_PASTE(set, name)
#define XK_PASTE(set, name) set##_##name
#define XK_PRAGMA(text) _Pragma(#text)
#if defined(__clang__)
#define XK_BEGIN(features, tuning, width) \
  XK_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function)) \
  XK_PRAGMA(clang attribute (__attribute__((min_vector_width(width))), apply_to = function))
#define XK_END XK_PRAGMA(clang attribute pop)
#else
#define XK_BEGIN(features, tuning, width) XK_PRAGMA(GCC push_options) XK_PRAGMA(GCC target(features tuning))
#define XK_END XK_PRAGMA(GCC pop_options)
#endif
#define XK_FUSES 1
#define XK_VECTORS 1
#if defined(XLACALL_UNOPTIMIZED)
#undef XK_FUSES
#define XK_FUSES 0
#undef XK_VECTORS
#define XK_VECTORS 0
#define XK_TARGETS baseline_entries, baseline_entries, baseline_entries
#elif defined(__x86_64__)
#define XK_NARROW(name) avx2_##name
#define XK_SET avx2
// Code whose lanes are members is compiled where this is 1, and called where it is not 0.
#define XK_LANES XK_SHUFFLES
XK_BEGIN("avx2,fma,bmi,bmi2,popcnt,tune=skylake", "", 256)
#include "kernels_gen.c"
XK_END
#undef XK_SET
#define XK_SET avx512
#undef XK_LANES
#define XK_LANES (2 * XK_SHUFFLES)
XK_BEGIN("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi,bmi2,popcnt", ",tune=skylake-avx512,prefer-vector-width=512", 512)
#include "kernels_gen.c"
XK_END
#undef XK_SET
#undef XK_NARROW
#undef XK_LANES
#undef XK_FUSES
#define XK_FUSES 0
// Processors without AVX2 are too rare to be worth a third of the time of each build.
#undef XK_VECTORS
#define XK_VECTORS 0
#if !defined(__clang__)
#pragma GCC optimize("O1", "no-tree-vectorize", "fp-contract=off")
#endif
#define XK_TARGETS baseline_entries, avx2_entries, avx512_entries
#else
#define XK_TARGETS baseline_entries
#endif
#define XK_SET baseline
#define XK_LANES 0
#define XK_NARROW XK
#include "kernels_gen.c"
