package xlaffitest

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
)

// host plays XLA for one execution. It implements handler.Host.
type host struct {
	runID   int64
	ordinal int
	device  *Device
	stream  uintptr
	future  chan error
}

func (s *Site) newHost(record *execution.Record) *host {
	return &host{runID: cmp.Or(int64(record.LaunchID), s.config.RunID), ordinal: s.config.DeviceOrdinal, device: s.config.Device}
}

func (h *host) HostMemory() bool                          { return h.device == nil }
func (h *host) RunID(*abi.CallFrame) (int64, error)       { return h.runID, nil }
func (h *host) DeviceOrdinal(*abi.CallFrame) (int, error) { return h.ordinal, nil }
func (h *host) Stream(*abi.CallFrame) (uintptr, error)    { return h.stream, nil }

func (h *host) Allocate(_ *abi.CallFrame, size, alignment int) (unsafe.Pointer, error) {
	return h.device.allocate(size, alignment)
}

func (h *host) Free(_ *abi.CallFrame, data unsafe.Pointer, size int) error {
	return h.device.Launch(h.stream, func() error { return h.device.free(data, size) })
}

func (h *host) Clear(_ *abi.CallFrame, data unsafe.Pointer, size int) error {
	return h.device.Launch(h.stream, func() error {
		memory, err := DeviceSlice[byte](h.device, data, size)
		clear(memory)
		return err
	})
}

func (h *host) Defer(*abi.CallFrame) (func(error), error) {
	h.future = make(chan error, 1)
	return func(err error) { h.future <- err }, nil
}

// frameList gives a token or an empty array a null pointer, which XLA is free to do.
func frameList(buffers []*buffer) abi.BufferList {
	list := make([]*abi.FrameBuffer, len(buffers))
	for i, b := range buffers {
		list[i] = &abi.FrameBuffer{Type: int32(b.shape.Type), Rank: len(b.shape.Dims), Dims: unsafe.SliceData(slices.Clone(b.shape.Dims))}
		if len(b.data) > 0 {
			list[i].Data = unsafe.Pointer(&b.data[0])
		}
	}
	return abi.BufferList{Len: len(list), Buffers: unsafe.SliceData(list)}
}

// eraseFrame does what XLA's stack does to a frame once the handler has returned a future.
func eraseFrame(frame *abi.CallFrame) {
	for _, b := range slices.Concat(frame.Operands.Slice(), frame.Results.Slice()) {
		clear(b.Shape())
		*b = abi.FrameBuffer{}
	}
	*frame = abi.CallFrame{}
}
