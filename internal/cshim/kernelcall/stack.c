#define _GNU_SOURCE
#include <pthread.h>

#include "kernelcall.h"

enum {
  SPARE = 512 << 10,  // for the frames that follow the last check
  MOST = 256 << 20,   // since a main thread's stack may have no limit but the machine's memory
  STACK_FIELD = 6,    // of xk_thread
};

// The bounds of this thread's stack, or zeros. Asking for those of the main thread reads a file.
static __thread uintptr_t low, high;

static void find_bounds(void) {
#if defined(__APPLE__)
  high = (uintptr_t)pthread_get_stackaddr_np(pthread_self());
  low = high - pthread_get_stacksize_np(pthread_self());
#else
  pthread_attr_t attributes;
  void *start;
  size_t size, guard;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  if (pthread_attr_getstack(&attributes, &start, &size) == 0 && pthread_attr_getguardsize(&attributes, &guard) == 0) {
    low = (uintptr_t)start + guard;
    high = (uintptr_t)start + size;
  }
  pthread_attr_destroy(&attributes);
#endif
}

int xlacall_kernel_call_recursive(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread) {
  if (high == 0) find_bounds();
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  uintptr_t limit = here;  // On a stack of unknown size, no call is safe.
  if (low < here && here < high) limit = (here - low > MOST ? here - MOST : low) + SPARE;
  thread[STACK_FIELD] = (long long)limit;
  return xlacall_kernel_call(entry, args, lo, hi, thread);
}
