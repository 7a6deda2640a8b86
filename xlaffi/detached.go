package xlaffi

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// detachedHost answers for the host during an asynchronous call, whose frame is gone with XLA's stack.
type detachedHost struct {
	hostMemory           bool
	runID                int64
	ordinal              int
	runIDErr, ordinalErr error
}

var errDetached = status.Errorf(status.Unimplemented, "an asynchronous handler has no stream and no device allocator")

func (h *detachedHost) capture(host handler.Host, frame *abi.CallFrame) {
	h.hostMemory = host.HostMemory()
	h.runID, h.runIDErr = host.RunID(frame)
	h.ordinal, h.ordinalErr = host.DeviceOrdinal(frame)
}

func (h *detachedHost) HostMemory() bool                                { return h.hostMemory }
func (h *detachedHost) RunID(*abi.CallFrame) (int64, error)             { return h.runID, h.runIDErr }
func (h *detachedHost) DeviceOrdinal(*abi.CallFrame) (int, error)       { return h.ordinal, h.ordinalErr }
func (h *detachedHost) Stream(*abi.CallFrame) (uintptr, error)          { return 0, errDetached }
func (h *detachedHost) Free(*abi.CallFrame, unsafe.Pointer, int) error  { return errDetached }
func (h *detachedHost) Clear(*abi.CallFrame, unsafe.Pointer, int) error { return errDetached }
func (h *detachedHost) Defer(*abi.CallFrame) (func(error), error)       { return nil, errDetached }

func (h *detachedHost) Allocate(*abi.CallFrame, int, int) (unsafe.Pointer, error) {
	return nil, errDetached
}
