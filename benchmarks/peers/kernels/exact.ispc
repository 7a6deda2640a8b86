// The ISPC twins of the kernels that lack the option fast. ISPC has no erf, so the formula is missing.
#include "common.isph"

static inline float gelu_of(float x) { return x / (1 + exp(-1.5957691216057308 * (x + 0.044715 * x * x * x))); }

task void gelu_task(Size n, Floats x, Floats y) {
  foreach (i = LO(n) ... HI(n)) y[i] = gelu_of(x[i]);
}
export void gelu(Size n, Floats x, Floats y) { launch[TASKS] gelu_task(n, x, y); }

task void gelu_bf16_task(Size n, uniform uint16 x[], uniform uint16 y[]) {
  foreach (i = LO(n) ... HI(n)) {
    uint32 bits = intbits(gelu_of(floatbits((uint32)x[i] << 16)));
    y[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
}
export void gelu_bf16(Size n, uniform uint16 x[], uniform uint16 y[]) { launch[TASKS] gelu_bf16_task(n, x, y); }

task void lookup_task(Size n, Ints k, Floats table, Floats y) {
  foreach (i = LO(n) ... HI(n)) y[i] = table[k[i]];
}
export void lookup(Size n, Ints k, Floats table, Floats y) { launch[TASKS] lookup_task(n, k, table, y); }

task void hash_task(Size n, Ints xs, Ints y) {
  foreach (i = LO(n) ... HI(n)) {
    uint32 x = xs[i];
    x = (x ^ x >> 16) * 0x85ebca6bu;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    y[i] = x ^ x >> 16;
  }
}
export void hash(Size n, Ints x, Ints y) { launch[TASKS] hash_task(n, x, y); }

task void kepler_task(Size n, Doubles mean, Doubles eccentricity, Doubles y) {
  foreach (i = LO(n) ... HI(n)) {
    double anomaly = mean[i], e = eccentricity[i];
    for (uniform int turn = 0; turn < 20; turn++) {
      double step = (anomaly - e * sin(anomaly) - mean[i]) / (1 - e * cos(anomaly));
      anomaly -= step;
      if (all(abs(step) < 1d-12)) break;
    }
    y[i] = anomaly;
  }
}
export void kepler(Size n, Doubles mean, Doubles e, Doubles y) { launch[TASKS] kepler_task(n, mean, e, y); }

task void histogram_task(Size n, Size m, Floats x, Ints bins) {
  Ints own = uniform new uniform int[m];
  foreach (k = 0 ... m) own[k] = 0;
  for (uniform int i = LO(n), end = HI(n); i < end; i++) own[(uniform int)(x[i] * m)]++;
  for (uniform int k = 0; k < m; k++) atomic_add_global(&bins[k], own[k]);
  delete[] own;
}
export void histogram(Size n, Size m, Floats x, Ints bins) {
  foreach (k = 0 ... m) bins[k] = 0;
  launch[TASKS] histogram_task(n, m, x, bins);
}

task void stencil_task(Size h, Size w, Floats plate, Floats next) {
  for (uniform int i = LO(h); i < HI(h); i++) {
    Floats row = plate + i * w, out = next + i * w;
    if (i == 0 || i == h - 1) {
      foreach (j = 0 ... w) out[j] = row[j];
    } else {
      out[0] = row[0], out[w - 1] = row[w - 1];
      foreach (j = 1 ... w - 1) out[j] = row[j] + 0.2 * (row[j - w] + row[j + w] + row[j - 1] + row[j + 1] - 4 * row[j]);
    }
  }
}
export void stencil(Size h, Size w, Floats plate, Floats next) { launch[TASKS] stencil_task(h, w, plate, next); }

task void smooth_task(Size rows, Size n, Floats x, Floats y) {
  foreach (row = LO(rows) ... HI(rows)) {
    float level = 0;
    for (uniform int i = 0; i < n; i++) {
      level += 0.1 * (x[row * n + i] - level);
      y[row * n + i] = level;
    }
  }
}
export void smooth(Size rows, Size n, Floats x, Floats y) { launch[TASKS] smooth_task(rows, n, x, y); }

static inline Double3 lorenz_slope(Double3 p) {
  Double3 slope = {10 * (p.y - p.x), p.x * (28 - p.z) - p.y, p.x * p.y - 8.0d / 3 * p.z};
  return slope;
}

task void lorenz_task(Size n, Number dt, Size steps, Doubles start, Doubles end) {
  foreach (i = LO(n) ... HI(n)) {
    Double3 p = load3(start, 3 * i);
    for (uniform int step = 0; step < steps; step++) {
      Double3 a = lorenz_slope(p);
      Double3 b = lorenz_slope(p + dt / 2 * a);
      Double3 c = lorenz_slope(p + dt / 2 * b);
      Double3 d = lorenz_slope(p + dt * c);
      p = p + dt / 6 * (a + 2 * b + 2 * c + d);
    }
    end[3 * i] = p.x, end[3 * i + 1] = p.y, end[3 * i + 2] = p.z;
  }
}
export void lorenz(Size n, Number dt, Size steps, Doubles start, Doubles end) { launch[TASKS] lorenz_task(n, dt, steps, start, end); }

// How far along the ray the sphere begins. It is not positive for a miss.
static inline float hit(Floats sphere, Float3 origin, Float3 direction) {
  Float3 centre = {sphere[0], sphere[1], sphere[2]};
  Float3 offset = centre - origin;
  float middle = dot(offset, direction);
  float square = middle * middle - dot(offset, offset) + sphere[3] * sphere[3], distance = 0;
  cif (square >= 0) distance = middle - sqrt(square);
  return distance;
}

static inline float trace_one(Float3 direction, Floats scene, Size m) {
  const Float3 eye = {0, 0, 0}, sun = {0.48, 0.64, -0.6};
  int seen = -1;
  float least = 1e30;
  for (uniform int i = 0; i < m; i++) {
    float distance = hit(scene + 4 * i, eye, direction);
    if (distance > 0 && distance < least) seen = i, least = distance;
  }
  if (seen < 0) return 0;
  Float3 point = least * direction, centre = {scene[4 * seen], scene[4 * seen + 1], scene[4 * seen + 2]};
  float light = dot(point - centre, sun) / scene[4 * seen + 3];
  if (light <= 0) return 0.1;
  for (uniform int i = 0; i < m; i++) {
    if (hit(scene + 4 * i, point, sun) > 0 && i != seen) light = 0;
  }
  return 0.1 + light;
}

task void trace_task(Size n, Size m, Floats rays, Floats scene, Floats brightness) {
  foreach (i = LO(n) ... HI(n)) {
    Float3 direction = {rays[3 * i], rays[3 * i + 1], rays[3 * i + 2]};
    brightness[i] = trace_one(direction, scene, m);
  }
}
export void trace(Size n, Size m, Floats rays, Floats scene, Floats out) { launch[TASKS] trace_task(n, m, rays, scene, out); }
