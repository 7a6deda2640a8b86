package staging

import (
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// alignment is that of a buffer on the CPU platform.
const alignment = 64

// call is one staged call: the frame that the handler sees, and the host that answers it.
type call struct {
	device handler.Request

	frame    abi.CallFrame
	buffers  []abi.FrameBuffer // the operands, then the results
	pointers []*abi.FrameBuffer
	offsets  []int // of each buffer in the pinned block, or -1 if it has no bytes

	regions []region
	indices map[span]int // of regions
	size    int

	deferred bool
	finished chan error
	finish   func(error)
}

type span struct {
	device unsafe.Pointer
	size   int
}

// region is device memory with its place in the pinned block. Buffers that share device memory share a region,
// so the handler sees the same aliases as on the CPU, and nothing is copied twice.
type region struct {
	span
	offset          int
	operand, result bool
}

var calls = sync.Pool{New: func() any {
	c := &call{indices: map[span]int{}, finished: make(chan error, 1)}
	c.finish = func(err error) { c.finished <- err }
	return c
}}

func newCall(r handler.Request) *call {
	c := calls.Get().(*call)
	c.device, c.frame = r, *r.Frame
	for _, b := range r.Frame.Operands.Slice() {
		c.add(b, false)
	}
	for _, b := range r.Frame.Results.Slice() {
		c.add(b, true)
	}
	for i := range c.buffers {
		c.pointers = append(c.pointers, &c.buffers[i])
	}
	c.frame.Operands.Buffers = abi.SpanOf(c.pointers[:c.frame.Operands.Len]).Data
	c.frame.Results.Buffers = abi.SpanOf(c.pointers[c.frame.Operands.Len:]).Data
	return c
}

func (c *call) add(b *abi.FrameBuffer, result bool) {
	onHost, memory := *b, span{b.Data, sizeOf(b)}
	onHost.Data = nil
	c.buffers = append(c.buffers, onHost)
	if memory.size == 0 {
		c.offsets = append(c.offsets, -1)
		return
	}
	i, shared := c.indices[memory]
	if !shared {
		i = len(c.regions)
		c.indices[memory] = i
		c.regions = append(c.regions, region{span: memory, offset: c.size, operand: !result})
		c.size += (memory.size + alignment - 1) &^ (alignment - 1)
	}
	c.regions[i].result = result // The results come last.
	c.offsets = append(c.offsets, c.regions[i].offset)
}

// place points the frame's buffers into a pinned block.
func (c *call) place(memory unsafe.Pointer) {
	for i, offset := range c.offsets {
		if offset >= 0 {
			c.buffers[i].Data = unsafe.Add(memory, offset)
		}
	}
}

// serve runs the handler to its end. Given a future, XLA's GPU runtime would only block this thread on it.
func (c *call) serve(site handler.Site) error {
	err := site.Serve(handler.Request{Frame: &c.frame, Host: c, Record: c.device.Record})
	if c.deferred {
		err = <-c.finished
	}
	return err
}

func (c *call) end() {
	clear(c.buffers)
	clear(c.regions)
	clear(c.indices)
	c.buffers, c.pointers, c.offsets, c.regions = c.buffers[:0], c.pointers[:0], c.offsets[:0], c.regions[:0]
	c.device, c.frame, c.size, c.deferred = handler.Request{}, abi.CallFrame{}, 0, false
	calls.Put(c)
}

// The rest implements handler.Host.

var errOnHost = status.Errorf(status.Unimplemented, "a handler on host memory has no stream and no device allocator")

func (c *call) HostMemory() bool                                          { return true }
func (c *call) Stream(*abi.CallFrame) (uintptr, error)                    { return 0, errOnHost }
func (c *call) Allocate(*abi.CallFrame, int, int) (unsafe.Pointer, error) { return nil, errOnHost }
func (c *call) Free(*abi.CallFrame, unsafe.Pointer, int) error            { return errOnHost }
func (c *call) Clear(*abi.CallFrame, unsafe.Pointer, int) error           { return errOnHost }

func (c *call) RunID(*abi.CallFrame) (int64, error) { return c.device.Host.RunID(c.device.Frame) }

func (c *call) DeviceOrdinal(*abi.CallFrame) (int, error) {
	return c.device.Host.DeviceOrdinal(c.device.Frame)
}

func (c *call) Defer(*abi.CallFrame) (func(error), error) {
	c.deferred = true
	return c.finish, nil
}
