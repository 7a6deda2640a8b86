package cuda

/*
#cgo noescape xlacall_cuda_launch
#cgo nocallback xlacall_cuda_launch
#include <stdlib.h>
#include "cuda.h"
*/
import "C"

import (
	"bytes"
	"unsafe"

	"github.com/xlacall/xlacall/internal/status"
)

const jitLogSize = 16 << 10

// Module is a CUmodule: device code that is loaded in one context.
type Module struct {
	context Context
	handle  uintptr
}

// Load loads PTX, a cubin or a fatbin, with all its kernels. The error carries the log of the driver's compiler.
func (c Context) Load(image []byte) (Module, error) {
	// The driver reads PTX up to a NUL, and wants a binary image aligned.
	terminated := C.CBytes(append(image[:len(image):len(image)], 0))
	defer C.free(terminated)
	log := make([]byte, jitLogSize+1)
	result := C.xlacall_cuda_load_module(cuModuleLoadDataEx.in(c), terminated, (*C.char)(unsafe.Pointer(&log[0])), jitLogSize)
	err := cuModuleLoadDataEx.check(result.code)
	if text, _, _ := bytes.Cut(log, []byte{0}); err != nil && len(text) > 0 {
		err = status.Invalidf("%w:\n%s", err, bytes.TrimSpace(text))
	}
	m := Module{c, uintptr(result.value)}
	if err == nil {
		if err = m.loadKernels(); err != nil {
			_ = m.Unload() // The first error matters more.
		}
	}
	return m, err
}

// loadKernels does now what the driver would put off until each kernel is first looked up.
func (m Module) loadKernels() error {
	if cuFuncLoad.address == 0 {
		return nil
	}
	count, err := cuModuleGetFunctionCount.get(m.context, m.handle, 0)
	if err != nil || count == 0 {
		return err
	}
	list := C.calloc(C.size_t(count), C.sizeof_uintptr_t)
	defer C.free(list)
	err = cuModuleEnumerateFunctions.call(m.context, uintptr(list), count, m.handle, 0)
	for _, kernel := range unsafe.Slice((*uintptr)(list), count) {
		if err == nil {
			err = cuFuncLoad.call(m.context, kernel, 0, 0, 0)
		}
	}
	return err
}

// Unload frees the module. None of its kernels may be running or enqueued.
func (m Module) Unload() error { return cuModuleUnload.call(m.context, m.handle, 0, 0, 0) }

// Kernel is a CUfunction.
type Kernel struct {
	context Context
	handle  uintptr
}

// Kernel looks a kernel up by its symbol. For an unknown one the [Error] has the result [NotFound].
func (m Module) Kernel(symbol string) (Kernel, error) {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	handle, err := cuModuleGetFunction.get(m.context, m.handle, uintptr(unsafe.Pointer(name)))
	return Kernel{m.context, handle}, err
}

// KernelAttribute is a CUfunction_attribute.
type KernelAttribute int

// The attributes of a kernel that xlacall uses.
const (
	MaxThreads            KernelAttribute = 0
	StaticSharedBytes     KernelAttribute = 1
	MaxDynamicSharedBytes KernelAttribute = 8
)

// Attribute returns an attribute of the kernel.
func (k Kernel) Attribute(attribute KernelAttribute) (int, error) {
	value, err := cuFuncGetAttribute.get(k.context, uintptr(attribute), k.handle)
	return int(int32(value)), err
}

// SetAttribute sets an attribute of the kernel.
func (k Kernel) SetAttribute(attribute KernelAttribute, value int) error {
	return cuFuncSetAttribute.call(k.context, k.handle, uintptr(attribute), uintptr(value), 0)
}

// ParameterSizes returns the size of each parameter in bytes, if the driver tells. Those before CUDA 12.4 do not.
func (k Kernel) ParameterSizes() (sizes []int, known bool) {
	for cuFuncGetParamInfo.address != 0 {
		result := C.xlacall_cuda_ask_pair(cuFuncGetParamInfo.in(k.context), C.uintptr_t(k.handle), C.uintptr_t(len(sizes)))
		if result.code != 0 {
			return sizes, Result(result.code) == InvalidValue // The driver has no other way to count them.
		}
		sizes = append(sizes, int(result.extra))
	}
	return nil, false
}

// Geometry is the size of a launch.
type Geometry struct {
	Grid, Block [3]uint32
	SharedBytes uint32
}

// Launch enqueues a kernel of the stream's context. Argument i starts at arguments[offsets[i]].
// The driver copies the arguments before it returns.
func (s Stream) Launch(k Kernel, g Geometry, arguments []byte, offsets []uint32) error {
	config := C.xlacall_cuda_launch_config{
		function: C.uintptr_t(k.handle), stream: C.uintptr_t(s.Handle),
		shared_bytes: C.uint32_t(g.SharedBytes), count: C.uint32_t(len(offsets)),
	}
	for axis := range g.Grid {
		config.grid[axis], config.block[axis] = C.uint32_t(g.Grid[axis]), C.uint32_t(g.Block[axis])
	}
	return cuLaunchKernel.check(C.xlacall_cuda_launch(cuLaunchKernel.in(s.Context), config,
		(*C.char)(unsafe.Pointer(unsafe.SliceData(arguments))), (*C.uint32_t)(unsafe.SliceData(offsets))))
}
