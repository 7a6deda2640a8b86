// glibc declares its vector functions only under -ffast-math, but they need no licence to reorder anything.
#pragma once

#include <cmath>

#if defined(__x86_64__) && __GLIBC_MINOR__ >= 35
#define VECTOR extern "C" __attribute__((simd("notinbranch")))
VECTOR float expf(float) noexcept;
VECTOR double exp(double) noexcept;
VECTOR double log(double) noexcept;
VECTOR double erf(double) noexcept;
VECTOR double sin(double) noexcept;
VECTOR double cos(double) noexcept;
#undef VECTOR
#endif
