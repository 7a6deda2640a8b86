// This fails if the C compiler has taken liberties with floats. Clang has no macro that tells of those options.
static int XK(xk_probe)(const xk_arg *args, i64 lo, i64 hi, xk_thread *thread) {
  volatile f64 five = 5, near = 1 + 0x1p-30, minus_zero = -0.0, nan = xk_frombits_f64(~0ull), huge = 0x1p1000;
  f64 x = five, y = near, z = nan, infinity = huge * huge;
  volatile f64 lost = (x + 0x1p60) - 0x1p60, third = x / 3, unfused = y * y - (1 + 0x1p-29), zero = minus_zero + 0.0;
  return xk_bits_f64(lost) != 0 || xk_bits_f64(third) != 0x3ffaaaaaaaaaaaabull || xk_bits_f64(unfused) != 0 ||
         xk_bits_f64(zero) != 0 || z == z || infinity != __builtin_inf();
}
