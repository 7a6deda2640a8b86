// The helpers for CUDA, as in common.h. The run time's prelude has the machine's own.

#define XK_UNLIKELY(x) (x)

XK_FUNC void xk_move(void *to, const void *from, u64 size) {
  u8 *t = (u8 *)to;
  const u8 *f = (const u8 *)from;
  if ((u64)t <= (u64)f) {
    for (u64 i = 0; i < size; i++) t[i] = f[i];
  } else {
    while (size-- > 0) t[size] = f[size];
  }
}

#define XK_ROUND(x) (x)
