// The ISPC twins of the kernels that have the option fast. Only this file is compiled with --opt=fast-math.
#include "common.isph"

task void softmax_task(Size rows, Size n, Floats xs, Floats ys) {
  for (uniform int row = LO(rows); row < HI(rows); row++) {
    Floats x = xs + row * n, y = ys + row * n;
    float mosts = x[0], sums = 0;
    foreach (i = 0 ... n) mosts = max(mosts, x[i]);
    uniform float most = reduce_max(mosts);
    foreach (i = 0 ... n) sums += y[i] = exp(x[i] - most);
    uniform float scale = 1 / reduce_add(sums);
    foreach (i = 0 ... n) y[i] *= scale;
  }
}
export void softmax(Size rows, Size n, Floats x, Floats y) { launch[TASKS] softmax_task(rows, n, x, y); }

task void layer_norm_task(Size rows, Size n, Floats xs, Floats gain, Floats bias, Floats ys) {
  for (uniform int row = LO(rows); row < HI(rows); row++) {
    Floats x = xs + row * n, y = ys + row * n;
    float sums = 0, squares = 0;
    foreach (i = 0 ... n) sums += x[i];
    uniform float mean = reduce_add(sums) / n;
    foreach (i = 0 ... n) squares += (x[i] - mean) * (x[i] - mean);
    uniform float scale = rsqrt(reduce_add(squares) / n + 1e-5);
    foreach (i = 0 ... n) y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
  }
}
export void layer_norm(Size rows, Size n, Floats x, Floats gain, Floats bias, Floats y) {
  launch[TASKS] layer_norm_task(rows, n, x, gain, bias, y);
}

task void potential_task(Size n, Size m, Floats x, Floats y, Floats z, Floats xs, Floats ys, Floats zs, Floats masses, Floats sums) {
  foreach (i = LO(n) ... HI(n)) {
    float sum = 0, px = x[i], py = y[i], pz = z[i];
    for (uniform int j = 0; j < m; j++) {
      Float3 gap = {xs[j] - px, ys[j] - py, zs[j] - pz};
      sum += masses[j] * rsqrt(dot(gap, gap) + 0.01);
    }
    sums[i] = sum;
  }
}
export void potential(Size n, Size m, Floats x, Floats y, Floats z, Floats xs, Floats ys, Floats zs, Floats masses, Floats sums) {
  launch[TASKS] potential_task(n, m, x, y, z, xs, ys, zs, masses, sums);
}

// The tasks take turns with the blocks of bodies, since later ones have more work.
task void bodies_task(Size n, Doubles places, Doubles parts) {
  double energy = 0;
  for (uniform int first = taskIndex * programCount; first < n; first += TASKS * programCount) {
    int i = first + programIndex;
    Double3 own = load3(places, 3 * min(i, n - 1));
    for (uniform int j = 0; j < min(first + programCount, n); j++) {
      Double3 other = {places[3 * j], places[3 * j + 1], places[3 * j + 2]};
      Double3 gap = own - other;
      double term = 1 / sqrt(dot(gap, gap) + 0.01d);
      energy -= select(j < i & i < n, term, 0.0d);
    }
  }
  parts[taskIndex] = reduce_add(energy);
}
export void bodies(Size n, Doubles places, Doubles energy) {
  uniform double parts[TASKS];
  launch[TASKS] bodies_task(n, places, parts);
  sync;
  *energy = parts[0] + parts[1];
}

task void nearest_task(Size n, Size k, Size d, Floats points, Floats centres, Ints found) {
  varying float *uniform point = uniform new varying float[d];
  foreach (p = LO(n) ... HI(n)) {
    for (uniform int i = 0; i < d; i++) point[i] = points[p * d + i];
    int best = 0;
    float least = 1e30;
    for (uniform int c = 0; c < k; c++) {
      float distance = 0;
      for (uniform int i = 0; i < d; i++) {
        float gap = point[i] - centres[c * d + i];
        distance += gap * gap;
      }
      if (distance < least) best = c, least = distance;
    }
    found[p] = best;
  }
  delete[] point;
}
export void nearest(Size n, Size k, Size d, Floats points, Floats centres, Ints found) {
  launch[TASKS] nearest_task(n, k, d, points, centres, found);
}

task void product_task(Size rows, Size k, Size n, Floats a, Floats b, Floats c) {
  for (uniform int i = LO(rows), end = HI(rows); i < end; i++) {
    foreach (j = 0 ... n) {
      float sum = 0;
      for (uniform int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
      c[i * n + j] = sum;
    }
  }
}
export void product(Size batch, Size m, Size k, Size n, Floats a, Floats b, Floats c) {
  launch[TASKS] product_task(batch * m, k, n, a, b, c);
}

task void over_root_task(Size n, Floats x, Floats y, Floats z) {
  foreach (i = LO(n) ... HI(n)) z[i] = x[i] * rsqrt(y[i]);
}
export void over_root(Size n, Floats x, Floats y, Floats z) { launch[TASKS] over_root_task(n, x, y, z); }

task void lse_task(Size n, Doubles x, Doubles parts) {
  double mosts = x[LO(n)], sums = 0;
  foreach (i = LO(n) ... HI(n)) mosts = max(mosts, x[i]);
  Number most = reduce_max(mosts);
  foreach (i = LO(n) ... HI(n)) sums += exp(x[i] - most);
  parts[taskIndex] = most + log(reduce_add(sums));
}
export void lse(Size n, Doubles x, Doubles result) {
  uniform double parts[TASKS];
  launch[TASKS] lse_task(n, x, parts);
  sync;
  *result = max(parts[0], parts[1]) + log(1 + exp(-abs(parts[0] - parts[1])));
}

task void llsq_task(Size m, Size points, Doubles coefficients, Doubles parts) {
  double sum = 0;
  foreach (i = LO(points) ... HI(points)) {
    double t = -1 + 2.0d * i / (points - 1);
    double residual = select(t < 0, -1.0d, 1.0d), power = 1;
    for (uniform int j = 0; j < m; j++) residual -= coefficients[j] * power, power *= t;
    sum += residual * residual;
  }
  parts[taskIndex] = reduce_add(sum);
}
export void llsq(Size m, Size points, Doubles coefficients, Doubles result) {
  uniform double parts[TASKS];
  launch[TASKS] llsq_task(m, points, coefficients, parts);
  sync;
  *result = (parts[0] + parts[1]) / 2;
}
