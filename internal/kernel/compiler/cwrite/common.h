// The helpers for every machine. A file gets only the paragraphs whose names it uses. In a name, $I stands for each
// integer type, $R for each float, and $T for both. $U is then the unsigned type that it is computed in, $N its
// number of bits, $S whether it has a sign, and $F the suffix of C's functions.

XK_FUNC int xk_fail(xk_thread *thread, i64 site, i64 index, i64 length) {
  thread->site = site, thread->index = index, thread->length = length;
  return 1;
}

#define XK_CHECK(index, limit, site) if (XK_UNLIKELY((u64)(index) >= (u64)(limit))) return xk_fail(thread, site, index, limit)

#define XK_CHECK_AT(index, limit, site, at) \
  if (XK_UNLIKELY((u64)(index) >= (u64)(limit))) return thread->member = at, xk_fail(thread, site, index, limit)

XK_FUNC $I xk_min_$I($I x, $I y) { return x < y ? x : y; }

XK_FUNC $I xk_max_$I($I x, $I y) { return x > y ? x : y; }

// A division by zero has failed its check before.
XK_FUNC $I xk_div_$I($I x, $I y) { return $S && y == ($I)-1 ? ($I)(0 - ($U)x) : y ? x / y : 0; }

XK_FUNC $I xk_rem_$I($I x, $I y) { return y == 0 || ($S && y == ($I)-1) ? 0 : x % y; }

XK_FUNC $I xk_shl_$I($I x, $U n) {
  $I shifted = ($I)(($U)x << (n & ($N - 1)));
  return n < $N ? shifted : 0;
}

XK_FUNC $I xk_shr_$I($I x, $U n) {
  $I shifted = x >> (n < $N - 1 ? n : $N - 1);
  return $S || n < $N ? shifted : 0;
}

XK_FUNC $I xk_ones_$I($I x) { return xk_popcount_$I(x); }

XK_FUNC $I xk_length_$I($I x) { return x ? $N - xk_clz_$I(x) : 0; }

XK_FUNC $I xk_trailing_$I($I x) { return x ? xk_ctz_$I(x) : $N; }

XK_FUNC u64 xk_swap(u64 x, u64 mask, int n) { return (x & mask) << n | (x >> n & mask); }

XK_FUNC u64 xk_reversebytes_u64(u64 x) {
  return xk_swap(xk_swap(xk_swap(x, 0x00ff00ff00ff00ffull, 8), 0x0000ffff0000ffffull, 16), 0xffffffffull, 32);
}

XK_FUNC u64 xk_reverse_u64(u64 x) {
  x = xk_swap(xk_swap(x, 0x5555555555555555ull, 1), 0x3333333333333333ull, 2);
  return xk_reversebytes_u64(xk_swap(x, 0x0f0f0f0f0f0f0f0full, 4));
}

// As in Go, it keeps a NaN and puts -0 below 0.
XK_FUNC $R xk_min_$R($R x, $R y) { return xk_frombits_$R(xk_bits_$R(x < y ? x : y) | xk_bits_$R(y < x ? y : x)); }

XK_FUNC $R xk_max_$R($R x, $R y) { return -xk_min_$R(-x, -y); }

// The maximum, for a bound that is neither NaN nor -0.
XK_FUNC $R xk_atleast_$R($R x, $R bound) { return x <= bound ? bound : x; }

// The minimum, for a bound that is neither NaN nor -0.
XK_FUNC $R xk_atmost_$R($R x, $R bound) { return x > bound ? bound : x; }

XK_FUNC $R xk_scale_$R($R tangent, $R factor) {
  $R product = tangent * factor;
  return tangent == 0 ? 0 : product;
}

XK_FUNC $R xk_copysign_$R($R x, $R y) {
  $U sign = ($U)1 << ($N - 1);
  return xk_frombits_$R((xk_bits_$R(x) & ~sign) | (xk_bits_$R(y) & sign));
}

// Adding a half itself would carry the number just below it to 1.
XK_FUNC $R xk_round_$R($R x) { return xk_trunc_$R(x + xk_copysign_$R(xk_frombits_$R(xk_bits_$R(0.5) - 1), x)); }

XK_FUNC f32 xk_rsqrt_f32(f32 x) { return 1 / xk_sqrt_f32(x); }

// Out of range, it gives what amd64 gives. The "|" also keeps GCC 12 from making a truncation, which can give -0, of
// a conversion there and back.
XK_FUNC i32 xk_i32_$R($R x) {
  bool fits = xk_abs_$R(x) < ($R)2147483648.0;
  return (i32)((u32)(i32)(fits ? x : 0) | (u32)!fits << 31);
}

XK_FUNC i64 xk_i64_$R($R x) {
  bool fits = xk_abs_$R(x) < ($R)9223372036854775808.0;
  return (i64)((u64)(i64)(fits ? x : 0) | (u64)!fits << 63);
}

XK_FUNC u64 xk_u64_$R($R x) {
  $R half = ($R)9223372036854775808.0;
  u64 low = (u64)xk_i64_$R(x), high = (u64)xk_i64_$R(x - half) | 1ull << 63;
  return x < half ? low : high;
}
