package cshim

/*
#cgo noescape xlacall_ffi_call
#cgo nocallback xlacall_ffi_call
#include <stdlib.h>
#include "ffi.h"
#include "pjrt.h"
*/
import "C"

import (
	"runtime"
	"strings"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/status"
)

// Host is the FFI function table of a binary that contains XLA. It implements handler.Host.
type Host struct {
	api        *C.xlacall_ffi_api
	hostMemory bool
	// site and handler are the numbers of the call site that this is the host of, if it is, and of its trampoline.
	site, handler uint32
}

// Version returns the host's FFI version.
func (h *Host) Version() (major, minor int) {
	return int(h.api.version.major), int(h.api.version.minor)
}

// HostMemory reports whether buffers are in memory that Go can read.
func (h *Host) HostMemory() bool { return h.hostMemory }

// SetAccelerator says whether the host is an accelerator's plugin or a CPU's.
func (h *Host) SetAccelerator(accelerator bool) error {
	kind := C.enum_xlacall_host_kind(C.XLACALL_HOST_CPU)
	if accelerator {
		kind = C.XLACALL_HOST_ACCELERATOR
	}
	return h.takeError(C.xlacall_set_host_kind(h.api, kind))
}

// RunID identifies the execution.
func (h *Host) RunID(frame *abi.CallFrame) (int64, error) { return ffiGet(h, abi.FFIRunID, frame) }

// DeviceOrdinal identifies the device.
func (h *Host) DeviceOrdinal(frame *abi.CallFrame) (int, error) {
	ordinal, err := ffiGet(h, abi.FFIDeviceOrdinal, frame)
	return int(ordinal), err
}

// Stream returns the platform's stream.
func (h *Host) Stream(frame *abi.CallFrame) (uintptr, error) { return ffiGet(h, abi.FFIStream, frame) }

// Defer gives XLA a future for the call.
func (h *Host) Defer(frame *abi.CallFrame) (func(error), error) {
	var args abi.On[uintptr]
	if err := ffiCall(h, abi.FFIFutureCreate, &args); err != nil {
		return nil, err
	}
	future := args.Object
	frame.Future = future
	return func(err error) { C.xlacall_finish_future(h.api, C.uintptr_t(future), h.newError(err)) }, nil
}

// Register adds a handler to the host's registry. Unlike PJRT's own call, it takes every stage and
// reports errors.
func (h *Host) Register(name, platform string, bundle abi.Bundle, traits uint32) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.FFIHandlerRegisterArgs{
		Header:   abi.Header{Size: abi.FFIHandlerRegisterSize},
		Name:     abi.PinText(&pinner, name),
		Platform: abi.PinText(&pinner, platform),
		Bundle:   bundle,
		Traits:   traits,
	}
	// XLA queries the handler in here, and a native one may call anything.
	return h.takeError(C.xlacall_call(h.api.slots[abi.FFIHandlerRegister.Slot], unsafe.Pointer(args)))
}

func ffiCall[A any](h *Host, f abi.FFIFunc[A], args *A) error {
	return h.takeError(C.xlacall_ffi_call(h.api.slots[f.Slot], sized(args)))
}

func ffiGet[V any](h *Host, f abi.FFIFunc[abi.Get[uintptr, V]], frame *abi.CallFrame) (V, error) {
	args := abi.Get[uintptr, V]{Object: frame.Context}
	err := ffiCall(h, f, &args)
	return args.Value, err
}

// takeError destroys a host's error and returns it as a Go one. Before FFI 0.4 its code cannot be read.
func (h *Host) takeError(e C.uintptr_t) error {
	if e == 0 {
		return nil
	}
	defer C.xlacall_call_void(h.api.slots[abi.FFIErrorDestroy.Slot], sized(&abi.On[uintptr]{Object: uintptr(e)}))
	args := abi.FFIErrorMessageArgs{Error: uintptr(e)}
	C.xlacall_call_void(h.api.slots[abi.FFIErrorMessage.Slot], sized(&args))
	return status.Errorf(status.Unknown, "%s", C.GoString((*C.char)(unsafe.Pointer(args.Message))))
}

// newError returns err as an error of the host's, or zero for nil.
func (h *Host) newError(err error) C.uintptr_t {
	if err == nil {
		return 0
	}
	// C stops at a NUL, and Python cannot raise a message that is not UTF-8.
	message := C.CString(strings.ReplaceAll(strings.ToValidUTF8(err.Error(), "\uFFFD"), "\x00", `\0`))
	defer C.free(unsafe.Pointer(message))
	return C.xlacall_ffi_error(h.api, C.int32_t(status.Of(err)), message)
}
