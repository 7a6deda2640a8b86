// The helpers for code whose lanes are members, as in common.h. That code is for AVX2 alone.

#define XK_LANES_OF(T) XK_VECTOR_OF(T, 4); XK_VECTOR_OF(T, 8)

#define XK_VECTOR_OF(T, W) typedef T v##W##T __attribute__((vector_size(W * sizeof(T)), aligned(1), may_alias))

#define XK_ANY(mask) __builtin_ia32_movmskps256((v8f32)(mask))

#define XK_BLEND(mask, yes, no) __builtin_ia32_blendvps256((v8f32)(no), (v8f32)(yes), (v8f32)(mask))

// GCC compares a vector that is longer than a register lane by lane.
#define XK_HALVES(T, x, operator, y) ({                                 \
  union { v8##T whole; v4##T half[2]; } a = {x}, b = {y};               \
  v8i32 low = (v8i32)(a.half[0] operator b.half[0]), high = (v8i32)(a.half[1] operator b.half[1]); \
  __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14); })

#define XK_UNARY(instruction, x) ({ __typeof__(x) y; __asm__(instruction " %1, %0" : "=x"(y) : "x"(x)); y; })

#define XK_FUSED(suffix, x, y, z) ({ __typeof__(z) sum = z; __asm__("vfmadd231p" suffix " %2, %1, %0" : "+x"(sum) : "x"(x), "x"(y)); sum; })

// One step of Newton's method refines the estimate. It gives NaN for zero, a subnormal and infinity, which get the quotient.
#define XK_RSQRT(W, x) ({                                                                        \
  v##W##f32 given = x, r = XK_UNARY("vrsqrtps", given), error = XK_FUSED("s", given * r, r, -1 - (v##W##f32){0}); \
  r = XK_FUSED("s", r * -0.5f, error, r);                                                        \
  v##W##i32 odd = r != r;                                                                        \
  int some; __asm__("vmovmskps %1, %0" : "=r"(some) : "x"(odd));                                 \
  XK_UNLIKELY(some) ? (v##W##f32)((odd & (v##W##i32)(1 / XK_UNARY("vsqrtps", given))) | (~odd & (v##W##i32)r)) : r; })

// It turns a square of 32 bytes a side. The rows of from and of to are so many bytes apart.
XK_FUNC void xk_turn(char *to, i64 to_step, const char *from, i64 from_step, int size) {
  typedef f32 row __attribute__((vector_size(32), aligned(1), may_alias));
#if XK_SHUFFLES
  row r[8], s[8];
  if (size == 8) {
    _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) r[i] = *(const row *)(from + i * from_step);
    _Pragma("GCC unroll 2") for (int i = 0; i < 4; i += 2) {
      s[i] = __builtin_shufflevector(r[i], r[i + 1], 0, 1, 8, 9, 4, 5, 12, 13);
      s[i + 1] = __builtin_shufflevector(r[i], r[i + 1], 2, 3, 10, 11, 6, 7, 14, 15);
    }
  } else {
    _Pragma("GCC unroll 4") for (int i = 0; i < 8; i += 2) {
      row a = *(const row *)(from + i * from_step), b = *(const row *)(from + (i + 1) * from_step);
      r[i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13);
      r[i + 1] = __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15);
    }
    _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) {
      int k = i / 2 * 4 + i % 2;
      s[2 * i] = __builtin_shufflevector(r[k], r[k + 2], 0, 1, 8, 9, 4, 5, 12, 13);
      s[2 * i + 1] = __builtin_shufflevector(r[k], r[k + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
  }
  _Pragma("GCC unroll 4") for (int i = 0; i < 16 / size; i++) {
    *(row *)(to + i * to_step) = __builtin_shufflevector(s[i], s[i + 16 / size], 0, 1, 2, 3, 8, 9, 10, 11);
    *(row *)(to + (i + 16 / size) * to_step) = __builtin_shufflevector(s[i], s[i + 16 / size], 4, 5, 6, 7, 12, 13, 14, 15);
  }
#endif
}

// GCC's memcpy would write halves of a vector, for which a read of the whole must wait.
XK_FUNC void xk_copy_lanes(void *to, const void *from, int bytes) {
  typedef f32 row __attribute__((vector_size(32), aligned(1), may_alias));
  if (bytes == 32) *(row *)to = *(const row *)from; else __builtin_memcpy(to, from, bytes);
}

// It fills a tile from count rows. Any further lanes repeat the last.
XK_FUNC void xk_load_tile_$T($T *tile, const $T *rows, i64 step, i64 length, i64 count, int width) {
  i64 i = 0;
  if (!XK_UNLIKELY(count != width) && length == 1 && step == 1) return xk_copy_lanes(tile, rows, width * sizeof($T));
  if (count == width && width * sizeof($T) == 32)
    for (; i + width <= length; i += width) xk_turn((char *)(tile + i * width), 32, (const char *)(rows + i), step * sizeof($T), sizeof($T));
  for (int lane = 0; lane < width; lane++, rows += lane < count ? step : 0)
    for (i64 k = i; k < length; k++) tile[k * width + lane] = rows[k];
}

XK_FUNC void xk_store_tile_$T($T *rows, const $T *tile, i64 step, i64 length, i64 count, int width) {
  i64 i = 0;
  if (!XK_UNLIKELY(count != width) && length == 1 && step == 1) return xk_copy_lanes(rows, tile, width * sizeof($T));
  if (count == width && width * sizeof($T) == 32)
    for (; i + width <= length; i += width) xk_turn((char *)(rows + i), step * sizeof($T), (const char *)(tile + i * width), 32, sizeof($T));
  for (int lane = 0; lane < count; lane++, rows += step)
    for (i64 k = i; k < length; k++) rows[k] = tile[k * width + lane];
}

// It adds a tile to rows, which are all the same if step is 0.
XK_FUNC void xk_add_tile_$R($R *rows, const $R *tile, i64 step, i64 length, i64 count, int width) {
  if (step == 0 && count == width)
    for (i64 k = 0; k < length; k++) {
      $R sum = 0;
      for (int lane = 0; lane < width; lane += 2) sum += tile[k * width + lane] + tile[k * width + lane + 1];
      rows[k] += sum;
    }
  else
    for (int lane = 0; lane < count; lane++, rows += step)
      for (i64 k = 0; k < length; k++) rows[k] += tile[k * width + lane];
}
