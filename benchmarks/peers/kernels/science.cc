// The C++ twins of the kernels in package gradients that lack the option fast. They check no operand.
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "vec3.h"
#include "vectormath.h"

namespace {

using Complex = std::complex<double>;

// gcc vectorizes only innermost loops, so some jobs take this many members side by side.
constexpr int kLanes = 8;
using Lanes = std::array<double, kLanes>;

// Classical Runge-Kutta steps, for a State that is an array or a vector.
template <typename State, typename Slope>
void Integrate(State &y, double dt, int steps, Slope slope) {
  State a = y, b = y, c = y, d = y, probe = y;
  const auto stage = [&](State &rate, const State &last, double h) {
    for (size_t i = 0; i < y.size(); i++) probe[i] = y[i] + h * last[i];
    slope(rate, probe);
  };
  for (int step = 0; step < steps; step++) {
    slope(a, y);
    stage(b, a, dt / 2), stage(c, b, dt / 2), stage(d, c, dt);
    for (size_t i = 0; i < y.size(); i++) y[i] += dt / 6 * (a[i] + 2 * (b[i] + c[i]) + d[i]);
  }
}

Vec3<double> Rotate(Vec3<double> p, Vec3<double> axis) {
  const double square = Dot(axis, axis);
  if (square == 0) return p + Cross(axis, p);
  const double angle = std::sqrt(square), sin = std::sin(angle), cos = std::cos(angle);
  const auto unit = 1 / angle * axis;
  return cos * p + sin * Cross(unit, p) + (1 - cos) * Dot(unit, p) * unit;
}

}  // namespace

extern "C" {

void softdtw(int batch, int n, int m, int d, double gamma, const double *as, const double *bs, double *__restrict costs) {
#pragma omp parallel for firstprivate(gamma)
  for (int first = 0; first < batch; first += kLanes) {
    const auto gather = [=](const double *series, int size) {
      std::vector<Lanes> lanes(size);
      for (int v = 0; v < kLanes; v++) {
        for (int i = 0; i < size; i++) lanes[i][v] = series[std::min(first + v, batch - 1) * size + i];
      }
      return lanes;
    };
    const auto a = gather(as, n * d), b = gather(bs, m * d);
    Lanes far;
    far.fill(1e30);
    std::vector<Lanes> above(m + 1, far), row(m + 1);
    above[0] = {};
    for (int i = 0; i < n; i++) {
      row[0] = far;
      for (int j = 0; j < m; j++) {
        Lanes cost{};
        for (int k = 0; k < d; k++) {
#pragma omp simd
          for (int v = 0; v < kLanes; v++) cost[v] += (a[i * d + k][v] - b[j * d + k][v]) * (a[i * d + k][v] - b[j * d + k][v]);
        }
        const Lanes p = above[j], q = above[j + 1], r = row[j];
#pragma omp simd
        for (int v = 0; v < kLanes; v++) {
          const double lower = p[v] < q[v] ? p[v] : q[v], low = lower < r[v] ? lower : r[v];
          // The vector exp is slow where it underflows, and a term below this changes no sum that holds a 1.
          const auto term = [=](double way) { return std::exp(low - way < -50 * gamma ? -50 : (low - way) / gamma); };
          cost[v] += low - gamma * std::log(term(p[v]) + term(q[v]) + term(r[v]));
        }
        row[j + 1] = cost;
      }
      above.swap(row);
    }
    std::copy_n(above[m].begin(), std::min(kLanes, batch - first), costs + first);
  }
}

void lennardjones(int batch, int n, double box, double cutoff, const Vec3<double> *places, const double *epsilon, const double *sigma,
                  double *__restrict energies) {
#pragma omp parallel for
  for (int member = 0; member < batch; member++) {
    const auto *atoms = places + member * n;
    const auto wrap = [=](double x) { return x - box * std::nearbyint(x / box); };
    const auto pair = [e = *epsilon, s = *sigma](double square) {
      const double ratio = s * s / square, attraction = ratio * ratio * ratio;
      return 4 * e * (attraction * attraction - attraction);
    };
    const double at_cutoff = pair(cutoff * cutoff);
    double energy = 0;
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < i; j++) {
        const auto gap = atoms[i] - atoms[j];
        const Vec3<double> near{wrap(gap.x), wrap(gap.y), wrap(gap.z)};
        if (const double square = Dot(near, near); square < cutoff * cutoff) energy += pair(square) - at_cutoff;
      }
    }
    energies[member] = energy;
  }
}

void pendulum(int batch, double dt, int steps, const double *start, const double *masses, const double *rods, double *__restrict end) {
  constexpr double g = 9.80665;
#pragma omp parallel for
  for (int first = 0; first < batch; first += kLanes) {
    Lanes share;
    std::array<double, 4 * kLanes> state;
    for (int v = 0; v < kLanes; v++) {
      const int i = std::min(first + v, batch - 1);
      share[v] = masses[2 * i + 1] / (masses[2 * i] + masses[2 * i + 1]);
      for (int k = 0; k < 4; k++) state[k * kLanes + v] = start[4 * i + k];
    }
    Integrate(state, dt, steps, [&, l1 = rods[0], l2 = rods[1]](auto &rate, const auto &y) {
      const double *a = &y[0], *b = a + kLanes, *da = b + kLanes, *db = da + kLanes;
      Lanes cosines;  // Beside the sine, a cosine would become a scalar sincos.
#pragma omp simd
      for (int v = 0; v < kLanes; v++) cosines[v] = std::cos(a[v] - b[v]);
#pragma omp simd
      for (int v = 0; v < kLanes; v++) {
        const double sin = std::sin(a[v] - b[v]), cos = cosines[v], coupling = 1 - share[v] * cos * cos;
        const double upper = -share[v] * l2 * db[v] * db[v] * sin - g * std::sin(a[v]), lower = l1 * da[v] * da[v] * sin - g * std::sin(b[v]);
        rate[v] = da[v], rate[kLanes + v] = db[v];
        rate[2 * kLanes + v] = (upper - share[v] * cos * lower) / (coupling * l1);
        rate[3 * kLanes + v] = (lower - cos * upper) / (coupling * l2);
      }
    });
    for (int v = 0; v < std::min(kLanes, batch - first); v++) {
      for (int k = 0; k < 4; k++) end[4 * (first + v) + k] = state[k * kLanes + v];
    }
  }
}

void gridsample(int n, int h, int w, const float *image, const float *at, float *__restrict values) {
#pragma omp parallel for firstprivate(h, w, image)
  for (int p = 0; p < n; p++) {
    const auto pixel = [=](int i, int j) { return 0 <= i && i < h && 0 <= j && j < w ? image[i * w + j] : 0; };
    const float top = std::floor(at[2 * p]), left = std::floor(at[2 * p + 1]), v = at[2 * p] - top, u = at[2 * p + 1] - left;
    const int i = top, j = left;
    values[p] = (1 - v) * ((1 - u) * pixel(i, j) + u * pixel(i, j + 1)) + v * ((1 - u) * pixel(i + 1, j) + u * pixel(i + 1, j + 1));
  }
}

void layers(int batch, int n, const Complex *indices, const double *depths, const double *wavelengths, const double *angles,
            double *__restrict s, double *__restrict p) {
  static constexpr std::array<double, 5> kKnots{380, 440, 520, 640, 820};
  static constexpr Complex kSubstrate[]{{5.2, 0.5}, {4.6, 0.2}, {4.2, 0.06}, {3.9, 0.02}, {3.7, 0.005}};
#pragma omp parallel for
  for (int member = 0; member < batch; member++) {
    const double wavelength = wavelengths[member], sin = std::sin(angles[member]);
    const auto k = std::ranges::lower_bound(kKnots, wavelength) - kKnots.begin();
    const double t = (wavelength - kKnots[k - 1]) / (kKnots[k] - kKnots[k - 1]);
    const auto admittances = [=](Complex index) {
      const Complex q = std::sqrt(index * index - sin * sin);
      return std::array{q, index * index / q};
    };
    std::array<Complex, 2> electric{1, 1}, magnetic = admittances((1 - t) * kSubstrate[k - 1] + t * kSubstrate[k]);
    for (int film = n - 1; film >= 0; film--) {
      const auto y = admittances(indices[film]);
      const Complex phase = y[0] * (2 * std::numbers::pi * depths[film] / wavelength);
      const Complex even = std::cos(phase), odd = Complex(0, -1) * std::sin(phase);
      for (int i = 0; i < 2; i++) {
        const Complex e = electric[i], h = magnetic[i];
        electric[i] = even * e + odd * h / y[i], magnetic[i] = odd * y[i] * e + even * h;
      }
    }
    const auto air = admittances(1);
    const auto power = [&](int i) { return std::norm((air[i] * electric[i] - magnetic[i]) / (air[i] * electric[i] + magnetic[i])); };
    s[member] = power(0), p[member] = power(1);
  }
}

void ode(int n, int steps, const double *x, double *end) {
  std::vector<double> state(n);
  Integrate(state, 2.0 / steps, steps, [=](auto &rate, const auto &y) {
    rate[0] = x[0];
    for (int i = 1; i < n; i++) rate[i] = x[i] * y[i - 1];
  });
  std::ranges::copy(state, end);
}

void ba(int n, const double *cameras, const Vec3<double> *points, const double *weights, const double *features,
        Vec3<double> *__restrict residuals) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    const double *c = cameras + 11 * i, w = weights[i];
    const auto seen = Rotate(points[i] - Vec3<double>{c[3], c[4], c[5]}, {c[0], c[1], c[2]});
    const double u = seen.x / seen.z, v = seen.y / seen.z, square = u * u + v * v;
    const double scale = c[6] * (1 + c[9] * square + c[10] * square * square);
    residuals[i] = {w * (scale * u + c[7] - features[2 * i]), w * (scale * v + c[8] - features[2 * i + 1]), 1 - w * w};
  }
}

}  // extern "C"
