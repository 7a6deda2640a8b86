#if defined(__x86_64__)
#define XK_MULADD(T) xk_fma_##T

#define XK(name) avx512_##name
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi,bmi2,popcnt"))), apply_to = function)
#pragma clang attribute(__attribute__((min_vector_width(512))), apply_to = function)
#include "kernels_gen.c"
#pragma clang attribute pop
#else
#pragma GCC push_options
#pragma GCC target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma,bmi,bmi2,popcnt,tune=skylake-avx512,prefer-vector-width=512")
#include "kernels_gen.c"
#pragma GCC pop_options
#endif
#undef XK

#define XK(name) avx2_##name
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,bmi,bmi2,popcnt,tune=skylake"))), apply_to = function)
#include "kernels_gen.c"
#pragma clang attribute pop
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,bmi,bmi2,popcnt,tune=skylake")
#include "kernels_gen.c"
#pragma GCC pop_options
#endif
#undef XK

#undef XK_MULADD
#define XK_MULADD(T) xk_unfused_##T
#define XK_TARGETS baseline_entries, avx2_entries, avx512_entries
#else
#define XK_MULADD(T) xk_fma_##T
#define XK_TARGETS baseline_entries
#endif

#define XK(name) baseline_##name
#include "kernels_gen.c"
