package pjrt

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// TransferManager fills buffers piece by piece, as when weights arrive over a network. It is safe for
// concurrent use.
type TransferManager struct {
	ref    lifetime.Ref
	device *Device
	slots  []*transferSlot
}

// NewTransferManager allocates a buffer for each shape, and returns them with the manager that fills them.
// The buffers are the caller's to close, and can be used at once: whatever needs one's contents waits until
// all its bytes have been written.
func NewTransferManager(dst Placement, shapes ...Shape) (*TransferManager, []*Buffer, error) {
	m, buffers, err := newTransferManager(dst, shapes, nil)
	return m, buffers, during("create transfer manager", err)
}

// NewTransferManagerWithLayouts is [NewTransferManager] with a layout for each shape, as [DeviceLayout]
// gives one to an upload. The bytes that you write must be in that layout.
func NewTransferManagerWithLayouts(dst Placement, shapes []Shape, layouts []Layout) (*TransferManager, []*Buffer, error) {
	if len(layouts) != len(shapes) {
		return nil, nil, during("create transfer manager", Errorf(InvalidArgument, "there are %s for %s",
			status.Count(len(layouts), "layout"), status.Count(len(shapes), "shape")))
	}
	m, buffers, err := newTransferManager(dst, shapes, collect(layouts, Layout.clone))
	return m, buffers, during("create transfer manager", err)
}

// newTransferManager takes no layouts, or one for each shape.
func newTransferManager(dst Placement, shapes []Shape, layouts []Layout) (*TransferManager, []*Buffer, error) {
	p, err := holdPlace(dst)
	if err != nil {
		return nil, nil, err
	}
	defer p.Release()
	handle, err := createTransferManager(p, shapes, layouts)
	if err != nil {
		return nil, nil, err
	}
	c, m := p.device.client, &TransferManager{device: p.device}
	var buffers []*Buffer
	for i := 0; i < len(shapes) && err == nil; i++ {
		slot := &transferSlot{api: c.plugin.api, manager: handle, index: int32(i), shape: shapes[i].clone()}
		if layouts != nil {
			slot.layout = &layouts[i]
		}
		var b *Buffer
		if b, err = slot.open(p); err == nil {
			m.slots, buffers = append(m.slots, slot), append(buffers, b)
		}
	}
	api, slots := c.plugin.api, m.slots
	c.owner.Adopt(&m.ref, uintptr(handle), func(uintptr) error {
		var errs []error
		for _, slot := range slots {
			errs = append(errs, slot.abandon())
		}
		return errors.Join(append(errs, cshim.Do(api, abi.TransferManagerDestroy, handle))...)
	})
	if err != nil {
		err = errors.Join(err, m.ref.Close())
		for _, b := range buffers {
			err = errors.Join(err, b.ref.Close())
		}
		return nil, nil, err
	}
	return m, buffers, nil
}

func createTransferManager(p place, shapes []Shape, layouts []Layout) (abi.TransferManager, error) {
	c := p.device.client
	if p.memory == 0 {
		return 0, Errorf(Unimplemented, "the plugin has no memory spaces, which a transfer manager needs")
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	specs := make([]abi.ShapeSpec, len(shapes))
	for i, shape := range shapes {
		elem, err := c.bufferType(shape)
		if err != nil {
			return 0, fmt.Errorf("shape %d: %w", i, err)
		}
		specs[i] = abi.ShapeSpec{Header: abi.Header{Size: unsafe.Sizeof(specs[i])}, Dims: abi.Pin(&pinner, shape.Dims), ElementType: elem}
	}
	pinned := make([]*abi.MemoryLayout, len(layouts))
	for i, layout := range layouts {
		if err := c.checkDeviceLayout(layout, shapes[i]); err != nil {
			return 0, fmt.Errorf("shape %d: %w", i, err)
		}
		pinned[i] = request{shape: shapes[i], layout: &layout}.pinLayout(&pinner)
	}
	args := &abi.TransferManagerCreateArgs{
		Client: p.client(), ShapeSpecs: abi.Pin(&pinner, specs), DeviceLayouts: abi.Pin(&pinner, pinned), Memory: p.memory,
	}
	err := cshim.Call(c.plugin.api, abi.TransferManagerCreate, args)
	return args.TransferManager, err
}

// Device returns the device that the buffers are on.
func (m *TransferManager) Device() *Device { return orZero(m).device }

// Sizes returns the number of bytes to be written to each buffer.
func (m *TransferManager) Sizes() []int {
	return collect(orZero(m).slots, func(slot *transferSlot) int { return slot.size })
}

// Write starts to copy data to the buffer with that index, from a byte offset on. The bytes are in the
// device's form: in the buffer's layout, and packed if the elements are smaller than a byte. Write keeps a
// copy until the event has happened, so data may be used again at once.
//
// Pieces may come in any order, but must not overlap. The buffer becomes ready with the piece that leaves
// no byte unwritten.
func (m *TransferManager) Write(index, offset int, data []byte) (*Event, error) {
	var done *Event
	err := m.withSlot(index, func(slot *transferSlot) (err error) {
		done, err = slot.write(m.device.client, offset, data)
		return err
	})
	return done, during("write to transfer manager", err)
}

// Fail gives up on a buffer that is not yet complete. Whatever needs its contents returns an error in which
// [errors.Is] finds cause.
func (m *TransferManager) Fail(index int, cause error) error {
	if cause == nil {
		return during("fail transfer", Errorf(InvalidArgument, "the cause is nil"))
	}
	return during("fail transfer", m.withSlot(index, func(slot *transferSlot) error {
		if err := m.enterToWait(slot); err != nil {
			return err
		}
		return slot.fail(cause)
	}))
}

// AddMetadata labels the transfers, for a plugin's own logs and profiles.
func (m *TransferManager) AddMetadata(name, value string) error {
	h, err := m.hold()
	if err != nil {
		return during("add transfer metadata", err)
	}
	defer h.Release()
	var pinner runtime.Pinner
	defer pinner.Unpin()
	return during("add transfer metadata", cshim.Call(m.device.client.plugin.api, abi.TransferAddMetadata, &abi.TransferMetadataArgs{
		TransferManager: abi.TransferManager(h.Handle()), Metadata: abi.PinNamedValues(&pinner, map[string]any{name: value}),
	}))
}

// Close waits for the pieces under way, and frees the manager. Complete buffers stay as they are, and the
// others fail with the code [Aborted].
func (m *TransferManager) Close() error {
	if m == nil {
		return nil
	}
	if err := m.enterToWait(m.slots...); err != nil {
		return during("close transfer manager", err)
	}
	return during("close transfer manager", m.ref.Close())
}

// enterToWait refuses one of the client's handlers if pieces are under way, since they need the client's threads.
func (m *TransferManager) enterToWait(slots ...*transferSlot) (err error) {
	if slices.ContainsFunc(slots, func(s *transferSlot) bool { return s.pieces.Load() > 0 }) {
		_, err = m.device.client.queue.Enter()
	}
	return err
}

func (m *TransferManager) hold() (lifetime.Hold, error) {
	if m == nil {
		return lifetime.Hold{}, Errorf(InvalidArgument, "the transfer manager is nil")
	}
	h, ok := m.ref.Acquire()
	if !ok {
		return h, errClosed("transfer manager")
	}
	return h, nil
}

func (m *TransferManager) withSlot(index int, fn func(*transferSlot) error) error {
	h, err := m.hold()
	if err != nil {
		return err
	}
	defer h.Release()
	if index < 0 || index >= len(m.slots) {
		return Errorf(OutOfRange, "there is no buffer %d among %d", index, len(m.slots))
	}
	if err := fn(m.slots[index]); err != nil {
		return fmt.Errorf("buffer %d (%v): %w", index, m.slots[index].shape, err)
	}
	return nil
}

// transferSlot is the progress of one of a transfer manager's buffers. The plugin keeps no such account: it
// takes the caller's word that a buffer is complete, and aborts on a call that comes after that.
type transferSlot struct {
	api     *cshim.API
	manager abi.TransferManager
	index   int32
	shape   Shape
	layout  *Layout // nil for the default
	size    int

	mu       sync.Mutex
	written  []byteRange // in order, with gaps between them
	finished bool
	inFlight sync.WaitGroup
	pieces   atomic.Int32 // what inFlight counts
	failure  atomic.Pointer[error]
}

type byteRange struct{ start, end int }

func (s *transferSlot) open(p place) (*Buffer, error) {
	c := p.device.client
	size := &abi.TransferSizeArgs{TransferManager: s.manager, BufferIndex: s.index}
	if err := cshim.Call(s.api, abi.TransferBufferSize, size); err != nil {
		return nil, err
	}
	if s.size = size.BufferSize; s.size == 0 {
		if _, err := s.send(c, 0, nil, true); err != nil {
			return nil, err
		}
	}
	args := &abi.TransferRetrieveArgs{TransferManager: s.manager, BufferIndex: s.index}
	if err := cshim.Call(s.api, abi.TransferRetrieveBuffer, args); err != nil {
		return nil, err
	}
	filled := c.readyEvent(args.Buffer, func(err error) error {
		if failure := s.failure.Load(); failure != nil {
			return *failure
		}
		return err
	})
	return request{place: p, shape: s.shape, layout: s.layout}.adopt(args.Buffer, filled)
}

func (s *transferSlot) write(c *Client, offset int, data []byte) (*Event, error) {
	if offset < 0 || offset > s.size || len(data) > s.size-offset {
		return nil, Errorf(OutOfRange, "%d bytes at offset %d do not lie in its %d bytes", len(data), offset, s.size)
	}
	if len(data) == 0 {
		return finishedEvent(nil), nil
	}
	data = slices.Clone(data) // The plugin reads it in the background, when the caller may be receiving the next piece.
	if s.shape.Type == dtype.Pred {
		if err := checkPreds(data); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.finished {
		return nil, errTransferFinished
	}
	// The piece is merged with the ranges that touch it, which are written[first:last].
	piece := byteRange{offset, offset + len(data)}
	first, _ := slices.BinarySearchFunc(s.written, piece.start, func(r byteRange, start int) int { return r.end - start })
	merged, last := piece, first
	for ; last < len(s.written) && s.written[last].start <= piece.end; last++ {
		r := s.written[last]
		if r.start < piece.end && piece.start < r.end {
			return nil, Errorf(AlreadyExists, "bytes %d to %d have been written already", max(r.start, piece.start), min(r.end, piece.end))
		}
		merged = byteRange{min(merged.start, r.start), max(merged.end, r.end)}
	}
	done, err := s.send(c, offset, data, merged == byteRange{0, s.size})
	if err == nil {
		s.written = slices.Replace(s.written, first, last, merged)
	}
	return done, err
}

var errTransferFinished = Errorf(FailedPrecondition, "it is complete, or has failed, already")

func (s *transferSlot) send(c *Client, offset int, data []byte, last bool) (*Event, error) {
	args := &abi.TransferDataArgs{TransferManager: s.manager, BufferIndex: s.index, Offset: offset, TransferSize: len(data), IsLastTransfer: last}
	if len(data) == 0 {
		data = noElements
	}
	pinner := new(runtime.Pinner)
	args.Data = abi.Pin(pinner, data).Data
	if err := cshim.Call(s.api, abi.TransferData, args); err != nil {
		pinner.Unpin()
		return nil, err
	}
	s.finished = last
	s.inFlight.Add(1)
	s.pieces.Add(1)
	return c.watch(args.Done, func(err error) error {
		pinner.Unpin()
		s.pieces.Add(-1)
		s.inFlight.Done()
		return err
	}), nil
}

func (s *transferSlot) fail(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inFlight.Wait()
	if s.finished {
		return errTransferFinished
	}
	s.finished = true
	s.failure.Store(&cause)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	return cshim.Call(s.api, abi.TransferSetError, &abi.TransferSetErrorArgs{
		TransferManager: s.manager, BufferIndex: s.index,
		ErrorCode: int32(CodeOf(cause)), ErrorMessage: abi.PinText(&pinner, "transfer failed: "+cause.Error()),
	})
}

// abandon precedes the manager's destruction, when no other call can be under way.
func (s *transferSlot) abandon() error {
	if s.inFlight.Wait(); s.finished {
		return nil
	}
	missing := s.size
	for _, r := range s.written {
		missing -= r.end - r.start
	}
	return s.fail(Errorf(Aborted, "the transfer manager was closed with %d of the %d bytes of %v unwritten", missing, s.size, s.shape))
}
