// The ISPC twins of the kernels in package gradients that are mostly arithmetic. For a float64, ISPC calls the C
// library's exp and sin lane by lane, so it has nothing to add to C++ on the others.
#include "common.isph"

static inline double pair(double square, Number epsilon, Number sigma) {
  double ratio = sigma * sigma / square;
  double attraction = ratio * ratio * ratio;
  return 4 * epsilon * (attraction * attraction - attraction);
}

static inline double wrap(double x, Number box) { return x - box * round(x / box); }

task void lennardjones_task(Size batch, Size n, Number box, Number cutoff, Doubles places, Number epsilon, Number sigma, Doubles energies) {
  Doubles x = uniform new uniform double[3 * n];
  Doubles y = x + n;
  Doubles z = y + n;
  double at_cutoff = pair(cutoff * cutoff, epsilon, sigma);
  for (uniform int member = LO(batch); member < HI(batch); member++) {
    foreach (i = 0 ... n) {
      Double3 atom = load3(places, 3 * (member * n + i));
      x[i] = atom.x, y[i] = atom.y, z[i] = atom.z;
    }
    double energy = 0;
    for (uniform int i = 0; i < n; i++) {
      foreach (j = 0 ... i) {
        Double3 gap = {wrap(x[i] - x[j], box), wrap(y[i] - y[j], box), wrap(z[i] - z[j], box)};
        double square = dot(gap, gap);
        if (square < cutoff * cutoff) energy += pair(square, epsilon, sigma) - at_cutoff;
      }
    }
    energies[member] = reduce_add(energy);
  }
  delete[] x;
}
export void lennardjones(Size batch, Size n, Number box, Number cutoff, Doubles places, Doubles epsilon, Doubles sigma, Doubles energies) {
  launch[TASKS] lennardjones_task(batch, n, box, cutoff, places, *epsilon, *sigma, energies);
}

static inline float pixel(Floats image, Size h, Size w, int i, int j) {
  float value = 0;
  if (0 <= i & i < h & 0 <= j & j < w) value = image[i * w + j];
  return value;
}

task void gridsample_task(Size n, Size h, Size w, Floats image, Floats at, Floats values) {
  foreach (p = LO(n) ... HI(n)) {
    float y = at[2 * p], x = at[2 * p + 1];
    float v = y - floor(y), u = x - floor(x);
    int i = floor(y), j = floor(x);
    values[p] = (1 - v) * ((1 - u) * pixel(image, h, w, i, j) + u * pixel(image, h, w, i, j + 1)) +
                v * ((1 - u) * pixel(image, h, w, i + 1, j) + u * pixel(image, h, w, i + 1, j + 1));
  }
}
export void gridsample(Size n, Size h, Size w, Floats image, Floats at, Floats values) {
  launch[TASKS] gridsample_task(n, h, w, image, at, values);
}

static inline void ode_stage(Size n, Doubles x, Doubles y, Number h, Doubles last, Doubles rate) {
  rate[0] = x[0];
  foreach (i = 1 ... n) rate[i] = x[i] * (y[i - 1] + h * last[i - 1]);
}

export void ode(Size n, Size steps, Doubles x, Doubles y) {
  Number dt = 2.0d / steps;
  Doubles a = uniform new uniform double[4 * n];
  Doubles b = a + n;
  Doubles c = b + n;
  Doubles d = c + n;
  foreach (i = 0 ... n) y[i] = 0;
  for (uniform int step = 0; step < steps; step++) {
    a[0] = x[0];
    foreach (i = 1 ... n) a[i] = x[i] * y[i - 1];
    ode_stage(n, x, y, dt / 2, a, b);
    ode_stage(n, x, y, dt / 2, b, c);
    ode_stage(n, x, y, dt, c, d);
    foreach (i = 0 ... n) y[i] += dt / 6 * (a[i] + 2 * (b[i] + c[i]) + d[i]);
  }
  delete[] a;
}

task void ba_task(Size n, Doubles cameras, Doubles points, Doubles weights, Doubles features, Doubles residuals) {
  foreach (i = LO(n) ... HI(n)) {
    int c = 11 * i;
    Double3 axis = load3(cameras, c), p = load3(points, 3 * i) - load3(cameras, c + 3);
    Double3 across = {axis.y * p.z - axis.z * p.y, axis.z * p.x - axis.x * p.z, axis.x * p.y - axis.y * p.x};
    Double3 seen = p + across;
    double angle = sqrt(dot(axis, axis));
    if (angle > 0) {
      double cosine = cos(angle);
      seen = cosine * p + sin(angle) / angle * across + (1 - cosine) * dot(axis, p) / (angle * angle) * axis;
    }
    double u = seen.x / seen.z, v = seen.y / seen.z;
    double square = u * u + v * v, w = weights[i];
    double scale = cameras[c + 6] * (1 + cameras[c + 9] * square + cameras[c + 10] * square * square);
    residuals[3 * i] = w * (scale * u + cameras[c + 7] - features[2 * i]);
    residuals[3 * i + 1] = w * (scale * v + cameras[c + 8] - features[2 * i + 1]);
    residuals[3 * i + 2] = 1 - w * w;
  }
}
export void ba(Size n, Doubles cameras, Doubles points, Doubles weights, Doubles features, Doubles residuals) {
  launch[TASKS] ba_task(n, cameras, points, weights, features, residuals);
}
