#include "kernelcall.h"

int xlacall_kernel_call(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread) {
  return ((int (*)(const void *, long long, long long, void *))entry)(args, lo, hi, thread);
}

#define INLINE static inline __attribute__((always_inline))

typedef union {
  float value;
  uint32_t bits;
} word;

INLINE uint32_t bits_of(float x) { return (word){.value = x}.bits; }
INLINE float float_of(uint32_t x) { return (word){.bits = x}.value; }

INLINE uint16_t to_bf16(uint32_t x) {
  uint32_t rounded = x + 0x7fff + (x >> 16 & 1);
  return ((x & 0x7fffffff) > 0x7f800000 ? x | 0x400000 : rounded) >> 16;
}

// Scaling moves the exponent, and normalizes a subnormal number.
INLINE uint32_t from_f16(uint32_t x) {
  uint32_t magnitude = (x & 0x7fff) << 13;
  uint32_t finite = bits_of(float_of(magnitude) * 0x1p112f);
  return (x & 0x8000) << 16 | (magnitude >= 0x7c00 << 13 ? magnitude | 0x7f800000 : finite);
}

INLINE uint16_t to_f16(uint32_t x) {
  uint32_t magnitude = x & 0x7fffffff;
  // Adding a half rounds to a multiple of the least subnormal f16.
  uint32_t subnormal = bits_of(float_of(magnitude) + 0.5f) - bits_of(0.5f);
  uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  uint32_t large = magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
  return (x >> 16 & 0x8000) | (magnitude < 113u << 23 ? subnormal : magnitude < 143u << 23 ? normal : large);
}

// The first done elements are converted already.
INLINE void convert(int conversion, void *restrict to, const void *restrict from, long long done, long long n) {
  uint32_t *wide_to = to;
  uint16_t *half_to = to;
  const uint32_t *wide_from = from;
  const uint16_t *half_from = from;
  switch (conversion) {
    case XLACALL_FROM_BF16:
      for (long long i = done; i < n; i++) wide_to[i] = (uint32_t)half_from[i] << 16;
      break;
    case XLACALL_TO_BF16:
      for (long long i = done; i < n; i++) half_to[i] = to_bf16(wide_from[i]);
      break;
    case XLACALL_FROM_F16:
      for (long long i = done; i < n; i++) wide_to[i] = from_f16(half_from[i]);
      break;
    case XLACALL_TO_F16:
      for (long long i = done; i < n; i++) half_to[i] = to_f16(wide_from[i]);
      break;
  }
}

#if defined(__x86_64__)
#include <immintrin.h>

// Every processor with AVX2 has F16C.
__attribute__((target("avx2,f16c"))) static void convert_avx2(int conversion, void *to, const void *from, long long n) {
  long long i = 0;
  for (; conversion == XLACALL_FROM_F16 && i + 8 <= n; i += 8) {
    _mm256_storeu_ps((float *)to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)((const uint16_t *)from + i))));
  }
  for (; conversion == XLACALL_TO_F16 && i + 8 <= n; i += 8) {
    _mm_storeu_si128((__m128i *)((uint16_t *)to + i), _mm256_cvtps_ph(_mm256_loadu_ps((const float *)from + i), _MM_FROUND_TO_NEAREST_INT));
  }
  convert(conversion, to, from, i, n);
}

__attribute__((target("avx512f,avx512bw,avx512vl"))) static void convert_avx512(int conversion, void *to, const void *from, long long n) {
  convert(conversion, to, from, 0, n);
}
#endif

void xlacall_kernel_convert(int level, int conversion, char *to, const char *from, long long n) {
#if defined(__x86_64__)
  if (level == 2 && conversion <= XLACALL_TO_BF16) return convert_avx512(conversion, to, from, n);
  if (level >= 1) return convert_avx2(conversion, to, from, n);
#endif
  convert(conversion, to, from, 0, n);
}
