package pjrt

import (
	"context"
	"slices"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Buffer is an array on a device. It is safe for concurrent use.
type Buffer struct {
	ref  lifetime.Ref
	info *bufferInfo
}

// bufferInfo never changes, so all of an executable's runs share one per result and device.
type bufferInfo struct {
	shape  Shape
	device *Device
	// layout must be the true one, since downloads trust it. The zero value is row-major.
	layout Layout
	// dynamic says that some of shape's dimensions are only bounds.
	dynamic bool
	// vacant says that the array lies on another partition of the program that gave it. Of a parameter, it says that
	// such a buffer will do.
	vacant bool
	// filled is nil if the buffer had its contents, and no error, from the start. Downloads trust that too.
	filled *Event
}

var errVacant = Errorf(FailedPrecondition, "the buffer holds no data, since the program keeps this result on another partition: "+
	`use that partition's, or give the result the attribute mhlo.sharding = "{replicated}"`)

// newBuffer takes over a handle. The caller holds the client or one of its objects.
func newBuffer(handle abi.Buffer, info *bufferInfo) *Buffer {
	b, c := &Buffer{info: info}, info.device.client
	c.owner.Adopt(&b.ref, uintptr(handle), c.freeBuffer)
	return b
}

func (b *Buffer) described() *bufferInfo { return orZero(orZero(b).info) }

// Shape returns the element type and dimensions. For a dynamic dimension it gives the bound.
func (b *Buffer) Shape() Shape { return b.described().shape.clone() }

// Layout returns the order of the elements on the device. Downloads are row-major whatever it is.
func (b *Buffer) Layout() Layout {
	info := b.described()
	layout := info.layout.forRank(len(info.shape.Dims))
	if info.shape.Type.IsSubByte() && len(layout.ByteStrides) == 0 {
		layout.ElementBits = info.shape.Type.Bits()
	}
	return layout
}

// Device returns the device that holds the buffer.
func (b *Buffer) Device() *Device { return b.described().device }

// String returns the shape, such as "f32[2,3]".
func (b *Buffer) String() string { return b.described().shape.String() }

// Memory returns the memory space that holds the buffer.
func (b *Buffer) Memory() (*Memory, error) {
	handle, err := askBuffer(b, abi.BufferMemory, func(m abi.Memory) abi.Memory { return m })
	if err != nil {
		return nil, during("get memory", err)
	}
	for _, m := range b.info.device.client.memories {
		if m.handle == handle {
			return m, nil
		}
	}
	return nil, during("get memory", Errorf(Unimplemented, "the plugin lists no memory space for the buffer"))
}

// IsOnCPU reports whether the plugin says that the buffer is on a CPU device, where its memory is the host's.
func (b *Buffer) IsOnCPU() (bool, error) {
	onCPU, err := askBuffer(b, abi.BufferIsOnCPU, func(onCPU bool) bool { return onCPU })
	return onCPU, during("ask whether a buffer is on the CPU", err)
}

// DeviceSize returns the bytes that the buffer takes on its device, with any packing and padding.
func (b *Buffer) DeviceSize() (int, error) {
	size, err := askBuffer(b, abi.BufferDeviceSize, func(size int) int { return size })
	return size, during("get device size", err)
}

// DynamicDims returns the indices of the dimensions whose sizes were decided when the program ran.
func (b *Buffer) DynamicDims() ([]int, error) {
	indices, err := askBuffer(b, abi.BufferDynamicDims, copyInts)
	return indices, during("get dynamic dimensions", err)
}

// UnpaddedDims returns the dimensions with the true size of each dynamic one, as a download has them. It
// waits until the buffer is ready.
func (b *Buffer) UnpaddedDims(ctx context.Context) ([]int, error) {
	s, err := openSource(ctx, b, dtype.Invalid)
	if err != nil {
		return nil, during("get unpadded dimensions", err)
	}
	s.Release()
	return slices.Clone(s.shape.Dims), nil
}

// Ready returns an event that happens once the buffer has its contents. Nothing needs to wait for it: downloads,
// copies and executions do so themselves. If the buffer is closed, the event has failed.
func (b *Buffer) Ready() *Event {
	h, err := b.hold()
	if err != nil {
		return finishedEvent(err)
	}
	defer h.Release()
	if b.info.filled != nil {
		return b.info.filled
	}
	return b.info.device.client.readyEvent(abi.Buffer(h.Handle()), nil)
}

// readyEvent is watch for a buffer's becoming ready.
func (c *Client) readyEvent(handle abi.Buffer, then func(error) error) *Event {
	event, err := cshim.Get(c.plugin.api, abi.BufferReadyEvent, handle)
	if err == nil {
		return c.watch(event, then)
	}
	if then != nil {
		err = then(err)
	}
	return finishedEvent(err)
}

// Close frees the buffer, once the executions and copies that use it have ended.
func (b *Buffer) Close() error {
	if b == nil {
		return nil
	}
	return during("close buffer", b.ref.Close())
}

// hold keeps the buffer and its client alive until Release.
func (b *Buffer) hold() (lifetime.Hold, error) {
	if b == nil || b.info == nil {
		return lifetime.Hold{}, Errorf(InvalidArgument, "the buffer is nil")
	}
	h, ok := b.ref.Acquire()
	if !ok {
		if err := b.info.device.client.checkOpen(); err != nil {
			return h, err
		}
		return h, Errorf(FailedPrecondition, "the buffer is closed, or was donated")
	}
	return h, nil
}

// settle waits until the buffer has its contents, and returns the error that it carries instead.
func (b *Buffer) settle(ctx context.Context) error {
	if b.info.filled == nil {
		return nil
	}
	return b.info.filled.wait(ctx)
}

// askBuffer calls keep on the answer while the buffer, which may own it, is still held.
func askBuffer[V, R any](b *Buffer, f abi.Func[abi.Get[abi.Buffer, V]], keep func(V) R) (result R, err error) {
	h, err := b.hold()
	if err != nil {
		return result, err
	}
	defer h.Release()
	value, err := cshim.Get(b.info.device.client.plugin.api, f, abi.Buffer(h.Handle()))
	return keep(value), err
}

func copyInts(span abi.Span[int]) []int { return append([]int(nil), span.Slice()...) }
