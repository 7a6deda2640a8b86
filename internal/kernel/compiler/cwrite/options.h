#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ == 2 || (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0)
#error "xlacall's kernels compute as Go does, so they cannot be built with -ffast-math, -funsafe-math-optimizations or their parts"
#endif

// Results must have Go's bits, so nothing is fused unless the code asks. Nothing reads the exception flags.
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#pragma clang diagnostic ignored "-Wpass-failed"
#define XK_VECTOR _Pragma("clang loop vectorize(assume_safety)")
#define XK_BLOCK static
#else
#if !defined(XLACALL_UNOPTIMIZED)
#pragma GCC optimize("O2", "tree-vectorize", "vect-cost-model=dynamic")
#endif
#pragma GCC optimize("no-trapping-math", "fp-contract=off")
// These would turn choices between values back into branches.
#pragma GCC optimize("no-thread-jumps", "no-tree-sink", "no-tree-pre")
// cgo asks for debug information, and following each variable for it takes most of the time of a long function.
#pragma GCC optimize("no-var-tracking", "no-var-tracking-assignments")
#pragma GCC diagnostic ignored "-Waggressive-loop-optimizations"  // It is about a whole vector that a short array skips.
#define XK_VECTOR _Pragma("GCC ivdep")
// A loop in a block of members asks at each load whether they share the operand. It has its vectors already.
#define XK_BLOCK static __attribute__((noinline, optimize("unswitch-loops", "no-tree-vectorize", "tree-pre", "fp-contract=off", "no-var-tracking")))
#endif
#pragma GCC diagnostic ignored "-Wpsabi"  // No other file calls a function that takes vectors.
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#if defined(__x86_64__) && (defined(__clang__) || __GNUC__ >= 12)
#define XK_SHUFFLES 1
#else
#define XK_SHUFFLES 0
#endif
#include <stdbool.h>
#define XK_FUNC static inline __attribute__((always_inline, unused))
#define XK_TABLE static const
