// Package mockcuda observes the mock of NVIDIA's driver whose source is in the folder driver. "make mock-cuda"
// builds the mock, and "make test-cuda" runs XLA's real CUDA plugin above it.
//
// The mock is stricter than a real driver, so that a mistake fails every time:
//
//   - The host cannot read or write device memory: an access is a segmentation fault.
//   - Queued work runs only when something waits for it.
//   - A call fails unless the context of its stream, event or memory is current.
//   - New memory holds junk, and a copy must lie within a live allocation.
//   - Loading or unloading code, and allocating or freeing pinned memory, fail in a handler's execute stage.
//     The mock knows of that stage in a program that imports this package.
//   - A kernel fails at an instruction that the mock does not model.
//
// Kernels are interpreted from their PTX, which is slow, so tests keep their arrays small. Of NVIDIA's libraries
// there is only NCCL's all-gather: a program that needs cuBLAS, cuDNN or another collective cannot run.
package mockcuda

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

static void *mockcuda_find(const char *name) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  return driver == NULL ? NULL : dlsym(driver, name);
}

static int mockcuda_active(void) { return mockcuda_find("mock_counter") != NULL; }

static int64_t mockcuda_counter(const char *name) {
  return ((int64_t (*)(const char *))mockcuda_find("mock_counter"))(name);
}

static void mockcuda_executing(int delta) { ((void (*)(int))mockcuda_find("mock_executing"))(delta); }

static void mockcuda_plant(const char *name, int error) {
  ((void (*)(const char *, int))mockcuda_find("mock_plant"))(name, error);
}
*/
import "C"

import (
	"os"
	"testing"
	"unsafe"

	"github.com/xlacall/xlacall/internal/gpu/staging"
)

func init() {
	if os.Getenv("XLACALL_MOCK_CUDA") != "" && Active() {
		staging.Executing = func(starts bool) {
			if starts {
				C.mockcuda_executing(1)
			} else {
				C.mockcuda_executing(-1)
			}
		}
	}
}

// Allow lets f, in a handler, make the calls that the mock refuses during an execution.
func Allow(f func()) {
	if staging.Executing != nil {
		staging.Executing(false)
		defer staging.Executing(true)
	}
	f()
}

// Active reports whether this process's driver is the mock.
func Active() bool { return C.mockcuda_active() != 0 }

// Only skips a test on a real GPU.
func Only(t testing.TB) {
	t.Helper()
	if !Active() {
		t.Skip("this test observes the mock driver, and the driver is real")
	}
}

// Count returns the number of calls so far of a function such as "cuStreamSynchronize", or one of the counters
// "pinned bytes", "device bytes", "events", "modules" and "pageable copies". With a real driver it returns zero.
func Count(name string) int64 {
	if !Active() {
		return 0
	}
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return int64(C.mockcuda_counter(text))
}

// FailNext makes the next call of a function fail with CUDA_ERROR_OUT_OF_MEMORY. The mock must be active.
func FailNext(function string) {
	const outOfMemory = 2
	text := C.CString(function)
	defer C.free(unsafe.Pointer(text))
	C.mockcuda_plant(text, outOfMemory)
}
