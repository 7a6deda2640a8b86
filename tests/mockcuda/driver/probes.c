// Counters that tests read, errors that they plant, and the names of errors.
#include <stdio.h>

#include "mock.h"

typedef struct {
  char name[48];
  int64_t count;
  CUresult planted;
} probe;

static probe probes[256];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Returns with the lock held.
static probe *lock_probe(const char *name) {
  pthread_mutex_lock(&lock);
  probe *p = probes;
  while (p->name[0] != 0 && strcmp(p->name, name) != 0) {
    if (++p == probes + sizeof probes / sizeof *probes) abort();
  }
  if (p->name[0] == 0) strncpy(p->name, name, sizeof p->name - 1);
  return p;
}

void mock_count(const char *counter, int64_t delta) {
  lock_probe(counter)->count += delta;
  pthread_mutex_unlock(&lock);
}

int64_t mock_counter(const char *counter) {
  int64_t count = lock_probe(counter)->count;
  pthread_mutex_unlock(&lock);
  return count;
}

// Makes the next call of a function fail.
void mock_plant(const char *function, CUresult error) {
  lock_probe(function)->planted = error;
  pthread_mutex_unlock(&lock);
}

CUresult mock_enter(const char *function) {
  probe *p = lock_probe(function);
  CUresult planted = p->planted;
  p->count++;
  p->planted = MOCK_SUCCESS;
  pthread_mutex_unlock(&lock);
  return planted;
}

static _Thread_local int executing;

void mock_executing(int delta) { executing += delta; }

CUresult mock_may_wait(const char *function) {
  if (executing <= 0) return MOCK_SUCCESS;
  fprintf(stderr, "mock CUDA driver: %s during an execution, where it can deadlock with a collective\n", function);
  return MOCK_NOT_PERMITTED;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
  switch (error) {
    case MOCK_SUCCESS: *name = "CUDA_SUCCESS"; break;
    case MOCK_INVALID_VALUE: *name = "CUDA_ERROR_INVALID_VALUE"; break;
    case MOCK_OUT_OF_MEMORY: *name = "CUDA_ERROR_OUT_OF_MEMORY"; break;
    case MOCK_INVALID_DEVICE: *name = "CUDA_ERROR_INVALID_DEVICE"; break;
    case 200: *name = "CUDA_ERROR_INVALID_IMAGE"; break;
    case MOCK_INVALID_CONTEXT: *name = "CUDA_ERROR_INVALID_CONTEXT"; break;
    case 218: *name = "CUDA_ERROR_INVALID_PTX"; break;
    case MOCK_INVALID_HANDLE: *name = "CUDA_ERROR_INVALID_HANDLE"; break;
    case MOCK_NOT_FOUND: *name = "CUDA_ERROR_NOT_FOUND"; break;
    case MOCK_NOT_READY: *name = "CUDA_ERROR_NOT_READY"; break;
    case MOCK_ILLEGAL_ADDRESS: *name = "CUDA_ERROR_ILLEGAL_ADDRESS"; break;
    case MOCK_ALREADY_REGISTERED: *name = "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"; break;
    case MOCK_NOT_REGISTERED: *name = "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED"; break;
    case 715: *name = "CUDA_ERROR_ILLEGAL_INSTRUCTION"; break;
    case MOCK_NOT_PERMITTED: *name = "CUDA_ERROR_NOT_PERMITTED"; break;
    case MOCK_NOT_SUPPORTED: *name = "CUDA_ERROR_NOT_SUPPORTED"; break;
    case MOCK_CAPTURE_UNSUPPORTED: *name = "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"; break;
    default: *name = "CUDA_ERROR_UNKNOWN";
  }
  return MOCK_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = "reported by the mock driver";
  return MOCK_SUCCESS;
}
