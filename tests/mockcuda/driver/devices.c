// Devices of compute capability 8.0, or that of MOCK_CUDA_CAPABILITY, such as 90. Each has
// one context, and each thread a stack of contexts.
#include <stdio.h>

#include "mock.h"

enum { MOST_DEVICES = 8, DEEPEST_STACK = 16, CUDA_VERSION = 13000 };

static struct mock_context contexts[MOST_DEVICES];
static _Thread_local CUcontext stack[DEEPEST_STACK];
static _Thread_local int depth;

__attribute__((constructor)) static void create_contexts(void) {
  for (int i = 0; i < MOST_DEVICES; i++) contexts[i] = (struct mock_context){i, mock_new_stream(&contexts[i])};
}

int mock_device_count(void) {
  const char *count = getenv("MOCK_CUDA_DEVICES");
  return count == NULL ? 2 : atoi(count) < MOST_DEVICES ? atoi(count) : MOST_DEVICES;
}

CUcontext mock_current(void) { return depth == 0 ? NULL : stack[depth - 1]; }

// Defines a function whose only job is to write a value through its first argument.
#define GIVES(function, type, value) \
  CUresult function(type *out) {     \
    *out = (value);                  \
    return MOCK_SUCCESS;             \
  }

SUCCEEDS(cuInit)
GIVES(cuDriverGetVersion, int, CUDA_VERSION)
GIVES(cuDeviceGetCount, int, mock_device_count())
GIVES(cuDeviceTotalMem_v2, size_t, MOCK_DEVICE_MEMORY)
GIVES(cuDeviceCanAccessPeer, int, 1)
GIVES(cuDeviceGetP2PAttribute, int, 0)
GIVES(cuCtxGetCurrent, CUcontext, mock_current())
SUCCEEDS(cuCtxEnablePeerAccess)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2)
SUCCEEDS(cuDevicePrimaryCtxSetFlags_v2)

CUresult cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < mock_device_count() ? MOCK_SUCCESS : MOCK_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int size, int device) {
  snprintf(name, size, "Mock GPU");
  return MOCK_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int size, int device) {
  snprintf(id, size, "0000:%02x:00.0", 0xe0 + device);
  return MOCK_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(char uuid[16], int device) {
  memset(uuid, 1 + device, 16);
  return MOCK_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, int attribute, int device) {
  static const int attributes[] = {
      [1] = 1024,                                 // threads in a block
      [2] = 1024, [3] = 1024, [4] = 64,           // the dimensions of a block
      [5] = INT32_MAX, [6] = 65535, [7] = 65535,  // and of a grid
      [8] = 48 << 10, [97] = 163 << 10,           // shared memory of a block: by default, and on request
      [81] = 164 << 10,                           // and of a multiprocessor
      [10] = 32,                                  // threads in a warp
      [12] = 65536, [82] = 65536,                 // registers of a block and of a multiprocessor
      [13] = 1000000, [36] = 1000000,             // clock rates, in kHz
      [16] = 16,                                  // multiprocessors
      [37] = 4096,                                // the width of the memory bus
      [38] = 4 << 20,                             // the L2 cache
      [39] = 2048, [106] = 32,                    // threads and blocks on a multiprocessor
      [41] = 1, [102] = 1,                        // unified addresses, virtual memory management
  };
  *value = attribute >= 0 && attribute < (int)(sizeof attributes / sizeof *attributes) ? attributes[attribute] : 0;
  enum { MAJOR = 75, MINOR = 76 };
  const char *chosen = getenv("MOCK_CUDA_CAPABILITY");
  int capability = chosen == NULL ? 80 : atoi(chosen);
  if (attribute == MAJOR || attribute == MINOR) *value = attribute == MAJOR ? capability / 10 : capability % 10;
  return MOCK_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
  *flags = *active = 0;
  return MOCK_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device) {
  TRY(cuDeviceGet(&device, device));
  *context = &contexts[device];
  return MOCK_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  if (context == NULL || depth == DEEPEST_STACK) return MOCK_INVALID_CONTEXT;
  stack[depth++] = context;
  return MOCK_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  NEED_CONTEXT;
  if (context != NULL) *context = mock_current();
  depth--;
  return MOCK_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  if (depth > 0) depth--;
  return context == NULL ? MOCK_SUCCESS : cuCtxPushCurrent_v2(context);
}

CUresult cuCtxGetDevice(int *device) {
  NEED_CONTEXT;
  *device = mock_current()->device;
  return MOCK_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  NEED_CONTEXT;
  *least = 0;
  *greatest = -5;
  return MOCK_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  NEED_CONTEXT;
  mock_synchronize(mock_current());
  return mock_current()->fault;
}

// The plugin also asks these of NVML, the CUDA runtime and cuDNN, whose names are links to this library.

SUCCEEDS(nvmlInit_v2)
SUCCEEDS(nvmlShutdown)
GIVES(cudaRuntimeGetVersion, int, CUDA_VERSION)
GIVES(cudaDriverGetVersion, int, CUDA_VERSION)
GIVES(cudaGetDeviceCount, int, mock_device_count())
SUCCEEDS(cudaPeekAtLastError)
SUCCEEDS(cudaGetLastError)
GIVES(cudnnCreate, void *, contexts)
SUCCEEDS(cudnnDestroy)
SUCCEEDS(cudnnSetStream)

CUresult nvmlSystemGetDriverVersion(char *version, unsigned size) {
  snprintf(version, size, "580.0.0");
  return MOCK_SUCCESS;
}

const char *nvmlErrorString(int error) { return "not modelled by the mock driver"; }

size_t cudnnGetVersion(void) { return 99999; }

CUresult cudnnGetProperty(int property, int *value) {
  *value = property == 0 ? 9 : 99;  // The major version, and a minor one that no plugin finds too old.
  return MOCK_SUCCESS;
}
