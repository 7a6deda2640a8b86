// What the entry points need. It goes after the generated code, whose types it uses.

// The 16-bit floats, which a kernel sees as float32.
struct xkd_bf16 {
  u16 bits;
  xkd_bf16() = default;
  __device__ xkd_bf16(f32 x) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
#else
    u32 wide = xk_bits_f32(x);
    bits = x != x ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
#endif
  }
  __device__ operator f32() const { return xk_frombits_f32((u32)bits << 16); }
};

struct xkd_f16 {
  u16 bits;
  xkd_f16() = default;
  __device__ xkd_f16(f32 x) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); }
  __device__ operator f32() const {
    f32 x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
  }
};

template <class T>
struct xkd_complex {
  T real, imag;
};

// The elements of one thread, aligned so that they move in one instruction, or in two if they take 32 bytes.
template <class T, int width>
struct alignas(sizeof(T) * width < 16 ? sizeof(T) * width : 16) xkd_group {
  T element[width];
};

template <int width, class T>
XK_FUNC bool xkd_whole(const T *array, u64 first, u64 n) {
  return width == 1 || (first + width <= n && (u64)array % alignof(xkd_group<T, width>) == 0);
}

// A group at the array's end repeats the last element, so that the kernel sees only values that it would see anyway.
template <int width, class T>
XK_FUNC xkd_group<T, width> xkd_load(const T *array, u64 first, u64 n) {
  if (xkd_whole<width>(array, first, n)) return *(const xkd_group<T, width> *)(array + first);
  xkd_group<T, width> group;
#pragma unroll
  for (int j = 0; j < width; j++) group.element[j] = array[first + j < n ? first + j : n - 1];
  return group;
}

template <int width, class T>
XK_FUNC void xkd_store(T *array, u64 first, u64 n, xkd_group<T, width> group) {
  if (xkd_whole<width>(array, first, n)) {
    *(xkd_group<T, width> *)(array + first) = group;
    return;
  }
#pragma unroll
  for (int j = 0; j < width; j++) {
    if (first + j < n) array[first + j] = group.element[j];
  }
}

XK_FUNC u64 xkd_thread() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }

// The fault of the lowest member that has one, which is the one that Go would meet first. It starts as all ones.
struct xkd_report {
  u64 member, unlocked;
  i64 site, index, length;
};

static __device__ __noinline__ void xkd_fail(xkd_report *shared, u64 member, i64 site, i64 index, i64 length) {
  volatile xkd_report *report = shared;
  if (member >= report->member || member >= atomicMin(&shared->member, member)) return;
  // The lock is given back inside the loop, so a thread never waits for another of its warp that has left it.
  for (bool done = false; !done;) {
    if (atomicExch(&shared->unlocked, 0) == 0) continue;
    __threadfence();
    if (report->member == member) report->site = site, report->index = index, report->length = length;
    __threadfence();
    atomicExch(&shared->unlocked, 1);
    done = true;
  }
}

#define XKD_CONVERSION(name, To, From)                                            \
  extern "C" __global__ void name(To *to, const From *from, u64 n) {              \
    if (xkd_thread() < n) to[xkd_thread()] = from[xkd_thread()];                  \
  }
#define XKD_CONVERSIONS(T) XKD_CONVERSION(T##_widen, f32, T) XKD_CONVERSION(T##_narrow, T, f32)

// Each of n threads adds up to width neighbours along the middle axis of from, which leaves so many there.
#define XKD_FOLD(T)                                                                                                   \
  extern "C" __global__ void xkd_fold_##T(T *to, const T *from, u64 n, u64 along, u64 left, u64 inner, u64 width) { \
    const u64 i = xkd_thread(), first = i / inner % left * width;                                                     \
    if (i >= n) return;                                                                                               \
    from += (i / inner / left * along + first) * inner + i % inner;                                                   \
    T sum = 0;                                                                                                        \
    for (u64 k = 0; k < width && first + k < along; k++) sum += from[k * inner];                                      \
    to[i] = sum;                                                                                                      \
  }
