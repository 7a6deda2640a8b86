package cuda

// #include "cuda.h"
import "C"

import "unsafe"

// Context is a CUcontext. XLA has one for each device, and keeps it until the process ends.
type Context uintptr

// InUse reports whether something in this process has initialized the driver.
func InUse() bool {
	if Open() != nil {
		return false
	}
	_, err := cuCtxGetCurrent.get(0, 0, 0)
	return err == nil
}

// Attribute is a CUdevice_attribute.
type Attribute int

// The attributes of a device that xlacall reads.
const (
	ComputeCapabilityMajor Attribute = 75
	ComputeCapabilityMinor Attribute = 76
	MaxSharedBytesOptIn    Attribute = 97
)

// Flags of pinned memory and of events.
const (
	portable      = 1
	disableTiming = 2
)

// Attribute returns an attribute of the context's device.
func (c Context) Attribute(attribute Attribute) (int, error) {
	device, err := cuCtxGetDevice.get(c, 0, 0)
	if err != nil {
		return 0, err
	}
	value, err := cuDeviceGetAttribute.get(c, uintptr(attribute), device)
	return int(int32(value)), err
}

// AllocatePinned returns page-locked host memory, which the streams of every context can copy without a wait.
// It is slow, and must not be called while the thread captures a stream.
func (c Context) AllocatePinned(size int) (unsafe.Pointer, error) {
	address, err := cuMemHostAlloc.get(c, uintptr(size), portable)
	return cPointer(C.uintptr_t(address)), err
}

// FreePinned frees what AllocatePinned returned. The driver may first wait for the device.
func (c Context) FreePinned(memory unsafe.Pointer) error {
	return cuMemFreeHost.call(c, uintptr(memory), 0, 0, 0)
}

// Event is a CUevent: a mark in a stream, which tells when the work before it is done.
type Event struct {
	context Context
	handle  uintptr
}

// NewEvent makes an event for the streams of this context.
func (c Context) NewEvent() (Event, error) {
	handle, err := cuEventCreate.get(c, disableTiming, 0)
	return Event{c, handle}, err
}

// Done reports, without waiting, whether the work before the last [Stream.Record] is done.
func (e Event) Done() (bool, error) {
	code := C.xlacall_cuda_call(cuEventQuery.in(e.context), C.uintptr_t(e.handle), 0, 0, 0)
	if Result(code) == NotReady {
		return false, nil
	}
	return code == 0, cuEventQuery.check(code)
}

// Synchronize waits for the work before the last [Stream.Record].
func (e Event) Synchronize() error { return cuEventSynchronize.call(e.context, e.handle, 0, 0, 0) }

// Destroy frees the event.
func (e Event) Destroy() error { return cuEventDestroy.call(e.context, e.handle, 0, 0, 0) }
