//go:build cgo

#include "../floatmode.h"
#include "_cgo_export.h"
#include "kernelcall.h"

enum { SPREAD_FIELD = 9 };  // of xk_thread

static int spread(void *entry, const void *loop, long long parts, long long *thread) {
  int failed;
  XLACALL_IN_GO(failed = xlacall_go_spread(entry, (long long *)loop, parts, thread));
  return failed;
}

int xlacall_kernel_call_spreading(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread, int recursive) {
  thread[SPREAD_FIELD] = (long long)(uintptr_t)spread;
  int failed = (recursive ? xlacall_kernel_call_recursive : xlacall_kernel_call)(entry, args, lo, hi, thread);
  thread[SPREAD_FIELD] = 0;
  return failed;
}
