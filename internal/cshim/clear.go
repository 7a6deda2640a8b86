package cshim

import (
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim/cuda"
)

// Clear queues the zeroing of a CUDA device's memory on the call's stream. XLA's own interface has no such call.
func (h *Host) Clear(frame *abi.CallFrame, data unsafe.Pointer, size int) error {
	handle, err := h.Stream(frame)
	if err != nil {
		return err
	}
	stream, err := cuda.StreamOf(handle)
	if err != nil {
		return err
	}
	return stream.Fill(data, 0, size)
}
