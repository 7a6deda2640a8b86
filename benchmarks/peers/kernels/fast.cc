// The C++ twins of the kernels that have the option fast. Only this file is compiled with -ffast-math.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <vector>

#include "vec3.h"

namespace {

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace

extern "C" {

void softmax(int rows, int n, const float *xs, float *__restrict ys) {
#pragma omp parallel for
  for (int row = 0; row < rows; row++) {
    const float *x = xs + row * n;
    float *y = ys + row * n, most = -FLT_MAX, sum = 0;
    for (int i = 0; i < n; i++) most = std::max(most, x[i]);
    for (int i = 0; i < n; i++) sum += y[i] = std::exp(x[i] - most);
    for (int i = 0; i < n; i++) y[i] /= sum;
  }
}

void layer_norm(int rows, int n, const float *xs, const float *gain, const float *bias, float *__restrict ys) {
#pragma omp parallel for
  for (int row = 0; row < rows; row++) {
    const float *x = xs + row * n;
    float *y = ys + row * n, sum = 0, squares = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    const float mean = sum / n;
    for (int i = 0; i < n; i++) squares += (x[i] - mean) * (x[i] - mean);
    const float scale = 1 / std::sqrt(squares / n + 1e-5f);
    for (int i = 0; i < n; i++) y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
  }
}

void potential(int n, int m, const float *x, const float *y, const float *z, const float *xs, const float *ys, const float *zs,
               const float *masses, float *__restrict sums) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int j = 0; j < m; j++) {
      const float dx = xs[j] - x[i], dy = ys[j] - y[i], dz = zs[j] - z[i];
      sum += masses[j] / std::sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    }
    sums[i] = sum;
  }
}

void bodies(int n, const Vec3<double> *places, double *result) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy) schedule(static, 8)
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < i; j++) {
      const auto gap = places[i] - places[j];
      energy -= 1 / std::sqrt(Dot(gap, gap) + 0.01);
    }
  }
  *result = energy;
}

void nearest(int n, int k, int d, const float *points, const float *centres, int32_t *__restrict found) {
#pragma omp parallel for
  for (int p = 0; p < n; p++) {
    int best = 0;
    float least = FLT_MAX;
    for (int c = 0; c < k; c++) {
      float distance = 0;
      for (int i = 0; i < d; i++) {
        const float gap = points[p * d + i] - centres[c * d + i];
        distance += gap * gap;
      }
      if (distance < least) best = c, least = distance;
    }
    found[p] = best;
  }
}

void product(int batch, int m, int k, int n, const float *a, const float *b, float *__restrict c) {
#pragma omp parallel for
  for (int i = 0; i < batch * m; i++) {
    float *out = c + i * n;
    std::fill_n(out, n, 0);
    for (int p = 0; p < k; p++) {
#pragma omp simd
      for (int j = 0; j < n; j++) out[j] += a[i * k + p] * b[p * n + j];
    }
  }
}

void over_root(int n, const float *x, const float *y, float *__restrict z) {
#pragma omp parallel for simd
  for (int i = 0; i < n; i++) z[i] = x[i] / std::sqrt(y[i]);
}

void lse(int n, const double *x, double *result) {
  double most = -DBL_MAX, sum = 0;
#pragma omp parallel for reduction(max : most)
  for (int i = 0; i < n; i++) most = std::max(most, x[i]);
#pragma omp parallel for reduction(+ : sum) firstprivate(most)
  for (int i = 0; i < n; i++) sum += std::exp(x[i] - most);
  *result = most + std::log(sum);
}

void llsq(int m, int points, const double *coefficients, double *result) {
  double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (int i = 0; i < points; i++) {
    const double t = -1 + 2.0 * i / (points - 1);
    double residual = std::copysign(1, t), power = 1;
    for (int j = 0; j < m; j++) residual -= coefficients[j] * power, power *= t;
    sum += residual * residual;
  }
  *result = sum / 2;
}

void lstm(int l, int b, int c, const double *weights, const double *outer, const double *start, const double *text, double *loss) {
  std::vector<double> state(start, start + 2 * l * b), x(b);
  double total = 0;
  for (int t = 0; t < c - 1; t++) {
    for (int i = 0; i < b; i++) x[i] = text[t * b + i] * outer[i];
    for (int layer = 0; layer < l; layer++) {
      const double *w = weights + 8 * b * layer;
      double *hidden = &state[2 * b * layer], *cell = hidden + b;
#pragma omp simd
      for (int i = 0; i < b; i++) {
        const double forget = Sigmoid(x[i] * w[i] + w[4 * b + i]), in = Sigmoid(hidden[i] * w[b + i] + w[5 * b + i]);
        const double out = Sigmoid(x[i] * w[2 * b + i] + w[6 * b + i]), change = std::tanh(hidden[i] * w[3 * b + i] + w[7 * b + i]);
        cell[i] = cell[i] * forget + in * change;
        x[i] = hidden[i] = out * std::tanh(cell[i]);
      }
    }
    double sum = 2;
    for (int i = 0; i < b; i++) sum += std::exp(x[i] = x[i] * outer[b + i] + outer[2 * b + i]);
    const double norm = std::log(sum);
    for (int i = 0; i < b; i++) total += text[(t + 1) * b + i] * (x[i] - norm);
  }
  *loss = -total / ((c - 1) * b);
}

}  // extern "C"
