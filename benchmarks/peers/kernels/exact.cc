// The C++ twins of the kernels that lack the option fast, with OpenMP for the other cores. Like those of the
// files beside it, each takes the sizes and attributes of its problem in the folder worker, and then the arrays.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "vec3.h"
#include "vectormath.h"

namespace {

float Gelu(float x) { return x / (1 + expf(-1.5957691216057308f * (x + 0.044715f * x * x * x))); }

Vec3<double> LorenzSlope(Vec3<double> p) { return {10 * (p.y - p.x), p.x * (28 - p.z) - p.y, p.x * p.y - 8.0 / 3 * p.z}; }

struct Sphere {
  Vec3<float> centre;
  float radius;

  // How far along the ray the sphere begins. It is not positive for a miss.
  float Hit(Vec3<float> origin, Vec3<float> direction) const {
    const auto offset = centre - origin;
    const float middle = Dot(offset, direction), square = middle * middle - Dot(offset, offset) + radius * radius;
    return square < 0 ? 0 : middle - std::sqrt(square);
  }
};

float Trace(Vec3<float> direction, const Sphere *scene, int m) {
  constexpr float kAmbient = 0.1f;
  constexpr Vec3<float> kSun{0.48f, 0.64f, -0.6f};
  int seen = -1;
  float least = INFINITY;
  for (int i = 0; i < m; i++) {
    if (const float distance = scene[i].Hit({}, direction); distance > 0 && distance < least) seen = i, least = distance;
  }
  if (seen < 0) return 0;
  const auto point = least * direction;
  const float light = Dot(point - scene[seen].centre, kSun) / scene[seen].radius;
  if (light <= 0) return kAmbient;
  for (int i = 0; i < m; i++) {
    if (i != seen && scene[i].Hit(point, kSun) > 0) return kAmbient;
  }
  return kAmbient + light;
}

}  // namespace

extern "C" {

void gelu(int n, const float *x, float *__restrict y) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) y[i] = Gelu(x[i]);
}

void gelu_bf16(int n, const uint16_t *x, uint16_t *__restrict y) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    const auto bits = std::bit_cast<uint32_t>(Gelu(std::bit_cast<float>(uint32_t{x[i]} << 16)));
    y[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
}

void lookup(int n, const int32_t *k, const float *table, float *__restrict y) {
#pragma omp parallel for simd
  for (int i = 0; i < n; i++) y[i] = table[k[i]];
}

void formula(int n, const double *x, double *__restrict y) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) y[i] = std::log(x[i]) * std::erf(x[i] - 2) + std::sin(3 * x[i]);
}

void hash(int n, const uint32_t *xs, uint32_t *__restrict y) {
#pragma omp parallel for simd
  for (int i = 0; i < n; i++) {
    uint32_t x = xs[i];
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    y[i] = x ^ x >> 16;
  }
}

// A block takes steps until all of it has converged, so that its loops are vectors.
void kepler(int n, const double *mean, const double *eccentricity, double *__restrict y) {
  constexpr int kBlock = 16;
#pragma omp parallel for
  for (int first = 0; first < n; first += kBlock) {
    const int count = std::min(kBlock, n - first);
    const double *m = mean + first, *e = eccentricity + first;
    double *anomaly = y + first, error[kBlock];
    std::copy_n(m, count, anomaly);
    for (int turn = 0, going = count; turn < 20 && going > 0; turn++) {
      going = 0;
      // In one loop, the sine and cosine would become a scalar sincos.
      for (int i = 0; i < count; i++) error[i] = anomaly[i] - e[i] * std::sin(anomaly[i]) - m[i];
      for (int i = 0; i < count; i++) {
        const double step = error[i] / (1 - e[i] * std::cos(anomaly[i]));
        anomaly[i] -= step;
        going += std::abs(step) >= 1e-12;
      }
    }
  }
}

void histogram(int n, int m, const float *x, int32_t *bins) {
  std::fill_n(bins, m, 0);
#pragma omp parallel for reduction(+ : bins[:m]) firstprivate(n, x)
  for (int i = 0; i < n; i++) bins[static_cast<int32_t>(x[i] * m)]++;
}

void stencil(int h, int w, const float *plate, float *__restrict next) {
  std::copy_n(plate, w, next);
  std::copy_n(plate + (h - 1) * w, w, next + (h - 1) * w);
#pragma omp parallel for
  for (int i = 1; i < h - 1; i++) {
    const float *row = plate + i * w;
    float *out = next + i * w;
    out[0] = row[0], out[w - 1] = row[w - 1];
#pragma omp simd
    for (int j = 1; j < w - 1; j++) out[j] = row[j] + 0.2f * (row[j - w] + row[j + w] + row[j - 1] + row[j + 1] - 4 * row[j]);
  }
}

void smooth(int rows, int n, const float *x, float *__restrict y) {
#pragma omp parallel for
  for (int row = 0; row < rows; row++) {
    float level = 0;
    for (int i = row * n; i < (row + 1) * n; i++) y[i] = level += 0.1f * (x[i] - level);
  }
}

// gcc does not vectorize around the loop over the steps, so each step is taken for a block of members.
void lorenz(int n, double dt, int steps, const Vec3<double> *start, Vec3<double> *__restrict end) {
  constexpr int kBlock = 32;
#pragma omp parallel for
  for (int first = 0; first < n; first += kBlock) {
    const int count = std::min(kBlock, n - first);
    std::array<double, kBlock> x{}, y{}, z{};
    for (int i = 0; i < count; i++) x[i] = start[first + i].x, y[i] = start[first + i].y, z[i] = start[first + i].z;
    for (int step = 0; step < steps; step++) {
      for (int i = 0; i < kBlock; i++) {
        const Vec3<double> p{x[i], y[i], z[i]};
        const auto a = LorenzSlope(p), b = LorenzSlope(p + dt / 2 * a), c = LorenzSlope(p + dt / 2 * b), d = LorenzSlope(p + dt * c);
        const auto q = p + dt / 6 * (a + 2.0 * b + 2.0 * c + d);
        x[i] = q.x, y[i] = q.y, z[i] = q.z;
      }
    }
    for (int i = 0; i < count; i++) end[first + i] = {x[i], y[i], z[i]};
  }
}

void trace(int n, int m, const Vec3<float> *rays, const Sphere *scene, float *__restrict brightness) {
#pragma omp parallel for schedule(static, 1024)
  for (int i = 0; i < n; i++) brightness[i] = Trace(rays[i], scene, m);
}

}  // extern "C"
