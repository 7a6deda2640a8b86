#ifndef XLACALL_KERNELCALL_H
#define XLACALL_KERNELCALL_H

#include <stdint.h>

enum { XLACALL_FROM_BF16, XLACALL_TO_BF16, XLACALL_FROM_F16, XLACALL_TO_F16 };

int xlacall_kernel_call(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread);
int xlacall_kernel_call_recursive(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread);
int xlacall_kernel_call_spreading(uintptr_t entry, const long long *args, long long lo, long long hi, long long *thread, int recursive);
void xlacall_kernel_convert(int level, int conversion, char *to, const char *from, long long n);

#endif
