// Loops that do nothing but move memory, or nothing but arithmetic, as fast as this machine can.
#include <cstdint>

namespace {

#ifdef __AVX512F__
constexpr int kVectorBytes = 64;
#elif defined(__AVX__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

// Enough independent chains to hide the latency of a multiply-add, and few enough for 16 registers.
constexpr int kChains = 12;

// Takes x = x * one + one, in every lane of every chain, for that many turns in all. Returns the sum of the lanes.
template <typename T>
double MultiplyAdd(int64_t turns, T one) {
  typedef T Vector __attribute__((vector_size(kVectorBytes)));
  double total = 0;
#pragma omp parallel for reduction(+ : total) firstprivate(one)
  for (int half = 0; half < 2; half++) {
    Vector chains[kChains];
    for (int c = 0; c < kChains; c++) chains[c] = Vector{} + static_cast<T>(c);  // Equal chains would be merged.
    for (int64_t turn = half; turn < turns; turn += 2) {
#pragma GCC unroll kChains
      for (Vector &x : chains) x = x * one + one;
    }
    Vector sum{};
    for (int c = 0; c < kChains; c++) sum += chains[c] - static_cast<T>(c);
    for (unsigned lane = 0; lane < kVectorBytes / sizeof(T); lane++) total += sum[lane];
  }
  return total;
}

}  // namespace

extern "C" {

// Does at least that many operations, two to a multiply-add, on floats of that size. Returns how many it did.
double arithmetic(int64_t operations, int size, double one) {
  const int64_t turns = operations / (2 * kChains * kVectorBytes / size) + 1;
  return 2 * (size == 4 ? MultiplyAdd<float>(turns, one) : MultiplyAdd<double>(turns, one));
}

// Reads one array and fills another with ones, block by block. Returns the sum of what it read.
uint32_t traffic(int64_t blocks, int64_t reads, int64_t writes, const uint32_t *in, uint32_t *out) {
  uint32_t total = 0;
#pragma omp parallel for reduction(+ : total) firstprivate(reads, writes, in, out)
  for (int64_t block = 0; block < blocks; block++) {
    uint32_t sum = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < reads; i++) sum += in[block * reads + i];
#pragma GCC unroll 4
    for (int64_t i = 0; i < writes; i++) out[block * writes + i] = 1;
    total += sum;
  }
  return total;
}

}  // extern "C"
