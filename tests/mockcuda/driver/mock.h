// A stand-in for NVIDIA's driver, on which XLA's real CUDA plugin runs with no GPU. Package mockcuda says in
// which ways it is stricter than the real one.
#ifndef MOCK_H
#define MOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef int CUresult;
typedef uint64_t CUdeviceptr;
typedef struct mock_stream *CUstream;
typedef struct mock_context {
  int device;
  CUstream default_stream;
  _Atomic CUresult fault;
} *CUcontext;

enum {
  MOCK_SUCCESS = 0,
  MOCK_INVALID_VALUE = 1,
  MOCK_OUT_OF_MEMORY = 2,
  MOCK_INVALID_DEVICE = 101,
  MOCK_INVALID_CONTEXT = 201,
  MOCK_INVALID_HANDLE = 400,
  MOCK_NOT_FOUND = 500,
  MOCK_NOT_READY = 600,
  MOCK_ILLEGAL_ADDRESS = 700,
  MOCK_ALREADY_REGISTERED = 712,
  MOCK_NOT_REGISTERED = 713,
  MOCK_NOT_PERMITTED = 800,
  MOCK_NOT_SUPPORTED = 801,
  MOCK_CAPTURE_UNSUPPORTED = 900,
  MOCK_UNKNOWN = 999,
};

#define MOCK_DEVICE_MEMORY ((size_t)2 << 30)

// What tests observe and provoke: probes.c.

void mock_count(const char *counter, int64_t delta);
// Counts a call of a function, and returns the error that a test has planted in it, if any.
CUresult mock_enter(const char *function);
// Opens a function in which a real driver may wait for the device. It fails inside a handler's execute stage.
CUresult mock_may_wait(const char *function);

#define TRY(call)                                \
  do {                                           \
    CUresult result_ = (call);                   \
    if (result_ != MOCK_SUCCESS) return result_; \
  } while (0)

// Opens a function that needs a current context.
#define NEED_CONTEXT                                         \
  do {                                                       \
    TRY(mock_enter(__func__));                               \
    if (mock_current() == NULL) return MOCK_INVALID_CONTEXT; \
  } while (0)

// Defines a function that the mock has no reason to model.
#define SUCCEEDS(function) \
  CUresult function(void) { return MOCK_SUCCESS; }

static inline void *mock_copy_of(const void *value, size_t size) { return memcpy(malloc(size), value, size); }

// Devices and contexts: devices.c.

int mock_device_count(void);
// Returns the calling thread's context, or NULL.
CUcontext mock_current(void);

// Memory: memory.c.

// Returns where the host finds a range of device memory, or NULL unless it lies within a live allocation.
void *mock_device_memory(CUdeviceptr address, size_t size);
// Returns the device that owns an address, or -1.
int mock_device_of(CUdeviceptr address);
bool mock_is_pinned(const void *address, size_t size);

// Work: streams.c, copies.c and graphs.c.

// A piece of work, which streams and graphs share.
typedef struct mock_work {
  void (*run)(void *argument);
  void *argument;  // from malloc; freed with the last reference
  _Atomic int references;
} mock_work;

mock_work *mock_new_work(void (*run)(void *), void *argument);
void mock_release_work(mock_work *work);

// Queues work, which runs on the stream's thread once something waits for it. A stream that is being captured
// records it instead. Both functions take over their last argument, also when they fail.
CUresult mock_enqueue(CUstream stream, void (*run)(void *), void *argument);
CUresult mock_enqueue_work(CUstream stream, mock_work *work);
CUstream mock_new_stream(CUcontext context);
void mock_synchronize(CUcontext context);
// Called by running work, this makes every later wait in its context fail.
void mock_fault(CUresult error);

// These return NULL for a range that is not allocated.
mock_work *mock_device_copy(CUdeviceptr to, CUdeviceptr from, size_t size);
mock_work *mock_fill(CUdeviceptr to, uint32_t value, size_t element_size, size_t count);

// Returns the launch that the parameters of a graph's kernel node describe.
mock_work *mock_kernel_work(const void *node_params);

typedef struct mock_graph *CUgraph;
CUgraph mock_new_graph(void);
// Appends a node that takes over work, which may be NULL.
void *mock_add_node(CUgraph graph, mock_work *work);

#endif
