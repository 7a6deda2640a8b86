// Device memory and pinned host memory. A device address lies in a range that the host cannot touch, and its
// contents lie at the same offset in a second range. No address is given out twice.
#define _GNU_SOURCE
#include <sys/mman.h>

#include "mock.h"

#define ARENA_SIZE ((size_t)1 << 40)
#define GRANULARITY ((size_t)2 << 20)
// New memory holds junk, but only so far, since XLA takes most of a device at once.
#define JUNK_SIZE ((size_t)4 << 20)

enum { PINNED = -1 };

typedef struct allocation {
  uint64_t start;
  size_t size;
  int device;  // or PINNED
  struct allocation *next;
} allocation;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static allocation *allocations;
static _Atomic uint64_t drops;
static char *addresses, *contents;
static _Atomic size_t arena_used;

static void *map(size_t size, int protection) {
  void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? NULL : start;
}

__attribute__((constructor)) static void map_arena(void) {
  addresses = map(ARENA_SIZE, PROT_NONE);
  contents = map(ARENA_SIZE, PROT_READ | PROT_WRITE);
  if (addresses == NULL || contents == NULL) abort();
  arena_used = -(uintptr_t)addresses % GRANULARITY;
}

static char *contents_of(CUdeviceptr address) { return contents + (address - (uintptr_t)addresses); }

static void spoil(void *start, size_t size) { memset(start, 0xa5, size < JUNK_SIZE ? size : JUNK_SIZE); }

static bool holds(const allocation *a, uint64_t start, size_t size) {
  return start >= a->start && size <= a->size && start - a->start <= a->size - size;
}

// Finds the allocation that holds a whole range. The size of the result is zero if there is none.
static allocation find(uint64_t start, size_t size) {
  // A kernel asks at each load and store, so each thread remembers its last answer.
  static _Thread_local allocation found;
  static _Thread_local uint64_t found_at;
  if (found_at == drops && holds(&found, start, size)) return found;
  pthread_mutex_lock(&lock);
  allocation *a = allocations;
  while (a != NULL && !holds(a, start, size)) a = a->next;
  found = a == NULL ? (allocation){0} : *a;
  found_at = drops;
  pthread_mutex_unlock(&lock);
  return found;
}

static void add(uint64_t start, size_t size, int device) {
  pthread_mutex_lock(&lock);
  allocations = mock_copy_of(&(allocation){start, size, device, allocations}, sizeof *allocations);
  pthread_mutex_unlock(&lock);
  mock_count(device == PINNED ? "pinned bytes" : "device bytes", size);
}

// Returns the size of the allocation that began there, or zero.
static size_t drop(uint64_t start, bool pinned) {
  pthread_mutex_lock(&lock);
  allocation **link = &allocations;
  while (*link != NULL && ((*link)->start != start || ((*link)->device == PINNED) != pinned)) link = &(*link)->next;
  allocation *a = *link;
  if (a != NULL) *link = a->next;
  drops++;
  pthread_mutex_unlock(&lock);
  size_t size = a == NULL ? 0 : a->size;
  free(a);
  mock_count(pinned ? "pinned bytes" : "device bytes", -(int64_t)size);
  return size;
}

void *mock_device_memory(CUdeviceptr address, size_t size) {
  allocation a = find(address, size);
  return a.size == 0 ? NULL : a.device == PINNED ? (void *)address : contents_of(address);
}

int mock_device_of(CUdeviceptr address) {
  allocation a = find(address, 1);
  return a.size == 0 ? -1 : a.device;
}

bool mock_is_pinned(const void *address, size_t size) {
  allocation a = find((uintptr_t)address, size);
  return a.size != 0 && a.device == PINNED;
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total) {
  NEED_CONTEXT;
  *available = *total = MOCK_DEVICE_MEMORY;
  return MOCK_SUCCESS;
}

// XLA allocates in steps: it creates memory on a device, reserves addresses, and maps the one to the other.

CUresult cuMemGetAllocationGranularity(size_t *granularity) {
  *granularity = GRANULARITY;
  return MOCK_SUCCESS;
}

typedef struct {
  int type, handle_types, location_type, device;
} memory_properties;

// A handle is the number of its device, plus one.
CUresult cuMemCreate(uint64_t *handle, size_t size, const memory_properties *properties) {
  *handle = properties->device + 1;
  return size > MOCK_DEVICE_MEMORY ? MOCK_OUT_OF_MEMORY : MOCK_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size) {
  size_t with_gap = (size / GRANULARITY + 2) * GRANULARITY, end = arena_used += with_gap;
  *address = (uintptr_t)addresses + end - with_gap;
  return end > ARENA_SIZE ? MOCK_OUT_OF_MEMORY : MOCK_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset, uint64_t handle) {
  spoil(contents_of(address), size);
  add(address, size, handle - 1);
  return MOCK_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address) {
  size_t size = drop(address, false);
  if (size == 0) return MOCK_INVALID_VALUE;
  madvise(contents_of(address), size, MADV_DONTNEED);
  return MOCK_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(uint64_t *handle, CUdeviceptr address) {
  *handle = mock_device_of(address) + 1;
  return *handle == 0 ? MOCK_INVALID_VALUE : MOCK_SUCCESS;
}

SUCCEEDS(cuMemSetAccess)
SUCCEEDS(cuMemRelease)
SUCCEEDS(cuMemAddressFree)

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size) {
  NEED_CONTEXT;
  if (size == 0) return MOCK_INVALID_VALUE;
  if (size > MOCK_DEVICE_MEMORY) return MOCK_OUT_OF_MEMORY;
  TRY(cuMemAddressReserve(address, size));
  return cuMemMap(*address, size, 0, mock_current()->device + 1);
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  NEED_CONTEXT;
  mock_synchronize(mock_current());
  return cuMemUnmap(address);
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *start, size_t *size, CUdeviceptr address) {
  allocation a = find(address, 1);
  if (start != NULL) *start = a.start;
  if (size != NULL) *size = a.size;
  return a.size == 0 ? MOCK_NOT_FOUND : MOCK_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
  NEED_CONTEXT;
  TRY(mock_may_wait(__func__));
  if (size == 0) return MOCK_INVALID_VALUE;
  if ((*address = map(size, PROT_READ | PROT_WRITE)) == NULL) return MOCK_OUT_OF_MEMORY;
  spoil(*address, size);
  add((uintptr_t)*address, size, PINNED);
  return MOCK_SUCCESS;
}

// This waits for no stream, so a copy that is still queued faults.
CUresult cuMemFreeHost(void *address) {
  NEED_CONTEXT;
  TRY(mock_may_wait(__func__));
  size_t size = drop((uintptr_t)address, true);
  if (size == 0) return MOCK_INVALID_VALUE;
  mmap(address, size, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return MOCK_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *address, size_t size, unsigned flags) {
  NEED_CONTEXT;
  if (mock_is_pinned(address, 1) || mock_is_pinned((char *)address + size - 1, 1)) return MOCK_ALREADY_REGISTERED;
  add((uintptr_t)address, size, PINNED);
  return MOCK_SUCCESS;
}

CUresult cuMemHostUnregister(void *address) {
  NEED_CONTEXT;
  return drop((uintptr_t)address, true) == 0 ? MOCK_NOT_REGISTERED : MOCK_SUCCESS;
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *on_device, void *address, unsigned flags) {
  NEED_CONTEXT;
  *on_device = (uintptr_t)address;
  return mock_is_pinned(address, 1) ? MOCK_SUCCESS : MOCK_INVALID_VALUE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device);

CUresult cuPointerGetAttribute(void *value, int attribute, CUdeviceptr address) {
  enum { CONTEXT = 1, MEMORY_TYPE = 2, IS_MANAGED = 8, ORDINAL = 9, HOST_TYPE = 1, DEVICE_TYPE = 2 };
  allocation a = find(address, 1);
  if (a.size == 0) return MOCK_INVALID_VALUE;
  int device = a.device == PINNED ? 0 : a.device;
  switch (attribute) {
    case CONTEXT: return cuDevicePrimaryCtxRetain(value, device);
    case MEMORY_TYPE: *(int *)value = a.device == PINNED ? HOST_TYPE : DEVICE_TYPE; return MOCK_SUCCESS;
    case IS_MANAGED: *(unsigned *)value = 0; return MOCK_SUCCESS;
    case ORDINAL: *(int *)value = device; return MOCK_SUCCESS;
  }
  return MOCK_NOT_SUPPORTED;
}

// Unlike the function above, this one accepts any address, and writes nothing for one that it does not know.
CUresult cuPointerGetAttributes(unsigned count, const int *attributes, void **values, CUdeviceptr address) {
  for (unsigned i = 0; i < count; i++) {
    if (cuPointerGetAttribute(values[i], attributes[i], address) == MOCK_NOT_SUPPORTED) return MOCK_NOT_SUPPORTED;
  }
  return MOCK_SUCCESS;
}
