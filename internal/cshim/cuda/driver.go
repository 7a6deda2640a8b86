package cuda

// #include "cuda.h"
import "C"

import (
	"fmt"
	"sync"

	"github.com/xlacall/xlacall/internal/status"
)

// function is one function of the driver.
type function struct {
	name     string
	address  C.uintptr_t
	optional bool
}

var driverFunctions []*function

func declare(name string) *function {
	f := &function{name: name}
	driverFunctions = append(driverFunctions, f)
	return f
}

// optional declares a function that came with CUDA 12.4. An older driver leaves its address 0.
func optional(name string) *function {
	f := declare(name)
	f.optional = true
	return f
}

// The names are those that cuda.h expands to. Some have a _v2 twin with another signature.
var (
	cuGetErrorName       = declare("cuGetErrorName")
	cuGetErrorString     = declare("cuGetErrorString")
	cuDriverGetVersion   = declare("cuDriverGetVersion")
	cuCtxGetCurrent      = declare("cuCtxGetCurrent")
	cuCtxPushCurrent     = declare("cuCtxPushCurrent_v2")
	cuCtxPopCurrent      = declare("cuCtxPopCurrent_v2")
	cuCtxGetDevice       = declare("cuCtxGetDevice")
	cuDeviceGetAttribute = declare("cuDeviceGetAttribute")

	cuStreamGetCtx      = declare("cuStreamGetCtx")
	cuStreamIsCapturing = declare("cuStreamIsCapturing")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuMemcpyDtoHAsync   = declare("cuMemcpyDtoHAsync_v2")
	cuMemcpyHtoDAsync   = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoDAsync   = declare("cuMemcpyDtoDAsync_v2")
	cuMemsetD8Async     = declare("cuMemsetD8Async")
	cuMemHostAlloc      = declare("cuMemHostAlloc")
	cuMemFreeHost       = declare("cuMemFreeHost")

	cuEventCreate      = declare("cuEventCreate")
	cuEventRecord      = declare("cuEventRecord")
	cuEventQuery       = declare("cuEventQuery")
	cuEventSynchronize = declare("cuEventSynchronize")
	cuEventDestroy     = declare("cuEventDestroy_v2")

	cuModuleLoadDataEx  = declare("cuModuleLoadDataEx")
	cuModuleUnload      = declare("cuModuleUnload")
	cuModuleGetFunction = declare("cuModuleGetFunction")
	cuFuncGetAttribute  = declare("cuFuncGetAttribute")
	cuFuncSetAttribute  = declare("cuFuncSetAttribute")
	cuLaunchKernel      = declare("cuLaunchKernel")

	cuFuncGetParamInfo         = optional("cuFuncGetParamInfo")
	cuModuleGetFunctionCount   = optional("cuModuleGetFunctionCount")
	cuModuleEnumerateFunctions = optional("cuModuleEnumerateFunctions")
	cuFuncLoad                 = optional("cuFuncLoad")
)

// Open opens the driver, once. A [Context] or [Stream] exists only after it has succeeded.
// It does not initialize the driver: XLA has done that by the time a handler runs.
var Open = sync.OnceValue(func() error {
	driver, err := openLibrary("libcuda.so.1")
	if err != nil {
		return status.Errorf(status.FailedPrecondition, "NVIDIA's driver cannot be opened (%w): "+
			"install it from your Linux distribution or from NVIDIA, and check it with nvidia-smi", err)
	}
	for _, f := range driverFunctions {
		if f.address = driver.symbol(f.name); f.address == 0 && !f.optional {
			return status.Errorf(status.FailedPrecondition, "NVIDIA's driver has no %s: install one for CUDA 12 or later", f.name)
		}
	}
	C.xlacall_cuda_set_contexts(C.xlacall_cuda_contexts{
		get_current: cuCtxGetCurrent.address, push: cuCtxPushCurrent.address, pop: cuCtxPopCurrent.address,
	})
	return nil
})

// Result is a CUresult.
type Result int

// The results that callers tell apart.
const (
	InvalidValue Result = 1
	OutOfMemory  Result = 2
	NotFound     Result = 500
	NotReady     Result = 600
)

// Error is a failed call of the driver.
type Error struct {
	Function string
	Result   Result
}

func (e *Error) Error() string {
	name := C.xlacall_cuda_ask(cuGetErrorName.in(0), C.uintptr_t(e.Result))
	meaning := C.xlacall_cuda_ask(cuGetErrorString.in(0), C.uintptr_t(e.Result))
	if name.value == 0 || meaning.value == 0 {
		return fmt.Sprintf("%s: CUDA error %d", e.Function, e.Result)
	}
	return fmt.Sprintf("%s: %s (%s)", e.Function, cText(meaning.value), cText(name.value))
}

func (f *function) in(c Context) C.xlacall_cuda_target {
	return C.xlacall_cuda_target{function: f.address, context: C.uintptr_t(c)}
}

func (f *function) check(code C.int) error {
	if code == 0 {
		return nil
	}
	kind := status.Internal
	if Result(code) == OutOfMemory {
		kind = status.ResourceExhausted
	}
	return status.Errorf(kind, "%w", &Error{f.name, Result(code)})
}

// call makes a call whose arguments are integers, handles, and addresses outside Go's memory.
func (f *function) call(in Context, a, b, c, d uintptr) error {
	return f.check(C.xlacall_cuda_call(f.in(in), C.uintptr_t(a), C.uintptr_t(b), C.uintptr_t(c), C.uintptr_t(d)))
}

// get is call for a function whose first parameter receives its answer.
func (f *function) get(in Context, a, b uintptr) (uintptr, error) {
	result := C.xlacall_cuda_get(f.in(in), C.uintptr_t(a), C.uintptr_t(b))
	return uintptr(result.value), f.check(result.code)
}

// Version returns the newest CUDA that the driver supports, as 1000 * major + 10 * minor.
func Version() (int, error) {
	if err := Open(); err != nil {
		return 0, err
	}
	version, err := cuDriverGetVersion.get(0, 0, 0)
	return int(version), err
}
