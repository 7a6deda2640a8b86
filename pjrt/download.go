package pjrt

import (
	"context"
	"encoding/binary"
	"runtime"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// ToSlice copies a buffer to a new slice, in row-major order. It waits until the buffer is ready, or ctx ends.
func ToSlice[T dtype.Element](ctx context.Context, b *Buffer) ([]T, error) {
	s, err := openSource(ctx, b, dtype.Of[T]())
	if err != nil {
		return nil, during("download", err)
	}
	defer s.Release()
	if s.shape.hostSize() < smallDownload {
		values := make([]T, s.shape.Len())
		if err := s.readInto(bytesOf(values)); err != nil {
			return nil, during("download", err)
		}
		return values, nil
	}
	data, err := s.read()
	if err != nil {
		return nil, during("download", err)
	}
	return valuesOf[T](data), nil
}

// smallDownload is the size below which padding a slice for alignment costs more than zeroing it.
const smallDownload = 4096

// CopyToSlice is [ToSlice] into dst, which must have as many elements as the buffer.
func CopyToSlice[T dtype.Element](ctx context.Context, b *Buffer, dst []T) error {
	s, err := openSource(ctx, b, dtype.Of[T]())
	if err != nil {
		return during("download", err)
	}
	defer s.Release()
	if len(dst) != s.shape.Len() {
		return during("download", Errorf(InvalidArgument, "%v has %d elements, and the slice has %d", s.shape, s.shape.Len(), len(dst)))
	}
	return during("download", s.readInto(bytesOf(dst)))
}

// Borrow calls fn with the buffer's elements in row-major order, and returns its error. For a row-major
// buffer of numbers of at least a byte on the CPU platform, they are the buffer's own memory, with no copy;
// otherwise they are a copy. fn must not change them, nor keep the slice after it returns.
func Borrow[T dtype.Element](ctx context.Context, b *Buffer, fn func(values []T) error) error {
	if fn == nil {
		return during("borrow", Errorf(InvalidArgument, "the function is nil"))
	}
	s, err := openSource(ctx, b, dtype.Of[T]())
	if err != nil {
		return during("borrow", err)
	}
	defer s.Release()
	data, err := s.borrow()
	if err != nil {
		return during("borrow", err)
	}
	return fn(valuesOf[T](data))
}

// ToHost copies the buffer to a new row-major host array, aligned for a zero-copy upload. It waits until
// the buffer is ready, or ctx ends.
func (b *Buffer) ToHost(ctx context.Context) (*HostArray, error) {
	s, err := openSource(ctx, b, dtype.Invalid)
	if err != nil {
		return nil, during("download", err)
	}
	defer s.Release()
	data, err := s.read()
	if err != nil {
		return nil, during("download", err)
	}
	return &HostArray{shape: s.shape, data: data}, nil
}

// ToHostAsync starts to copy the buffer into dst, a row-major array of the buffer's shape, and returns the
// event of the copy's end. Until then dst must be left alone; the buffer may be closed at once. If ctx ends
// before the buffer is ready, the event fails and dst is unchanged.
func (b *Buffer) ToHostAsync(ctx context.Context, dst *HostArray) (*Event, error) {
	h, err := b.hold()
	if err != nil {
		return nil, during("download", err)
	}
	if err := b.checkDestination(ctx, dst); err != nil {
		h.Release()
		return nil, during("download", err)
	}
	c := b.info.device.client
	done := c.newEvent()
	download := func() {
		err := b.copyToHost(ctx, h, dst)
		h.Release()
		done.finish(err)
	}
	if _, refused := c.queue.Enter(); refused != nil {
		// The client's own handler may not wait for the event. Here it gets the copy if that needs none of the
		// client's threads, and the refusal otherwise.
		download()
	} else {
		go download()
	}
	return done, nil
}

func (b *Buffer) checkDestination(ctx context.Context, dst *HostArray) error {
	if err := dst.check(); err != nil {
		return err
	}
	if _, dense := dst.dense(); !dense {
		return Errorf(InvalidArgument, "the host array is not row-major")
	}
	if !b.info.dynamic && !dst.shape.Equal(b.info.shape) {
		return errShapes(b.info.shape, dst.shape)
	}
	if ctx == nil {
		return errNilContext
	}
	return nil
}

func errShapes(buffer, host Shape) error {
	return Errorf(InvalidArgument, "the buffer is %v, and the host array is %v", buffer, host)
}

func (b *Buffer) copyToHost(ctx context.Context, h lifetime.Hold, dst *HostArray) error {
	s := source{h, b, b.info.shape}
	if err := s.prepare(ctx); err != nil {
		return err
	}
	if !s.shape.Equal(dst.shape) {
		return errShapes(s.shape, dst.shape)
	}
	data, _ := dst.dense()
	return s.readInto(data)
}

// CopyRawToHost fills dst with the buffer's bytes from offset on, as the device has them: in the buffer's
// layout, and packed if the elements are smaller than a byte.
func (b *Buffer) CopyRawToHost(ctx context.Context, dst []byte, offset int) error {
	s, err := openSource(ctx, b, dtype.Invalid)
	if err != nil {
		return during("copy raw bytes", err)
	}
	defer s.Release()
	return during("copy raw bytes", s.readRaw(dst, offset))
}

// source is a buffer that is held for reading, until Release.
type source struct {
	lifetime.Hold
	buffer *Buffer
	shape  Shape // with the true size of each dynamic dimension
}

// openSource waits until b is ready. It must have the element type elem, unless that is Invalid.
func openSource(ctx context.Context, b *Buffer, elem dtype.Type) (source, error) {
	h, err := b.hold()
	if err != nil {
		return source{}, err
	}
	s := source{h, b, b.info.shape}
	if elem != dtype.Invalid && elem != s.shape.Type && s.shape.Type != dtype.Token {
		err = Errorf(InvalidArgument, "the buffer is %v, not %v", s.shape, elem)
	} else {
		err = s.prepare(ctx)
	}
	if err != nil {
		h.Release()
	}
	return s, err
}

func (s *source) prepare(ctx context.Context) (err error) {
	switch {
	case ctx == nil:
		return errNilContext
	case ctx.Err() != nil:
		return ctx.Err()
	case s.shape.Type == dtype.Token: // The plugin would abort.
		return Errorf(InvalidArgument, "the buffer is a token, which holds no data")
	case s.buffer.info.vacant:
		return errVacant
	case !s.shape.Type.Valid():
		return Errorf(Unimplemented, "the buffer's element type has no Go form")
	}
	if err := s.buffer.settle(ctx); err != nil {
		return err
	}
	// Memory that Go can read needs none of the client's threads, so a handler may read it too.
	if c := s.client(); !c.sharesHostMemory {
		if _, err := c.enter(ctx); err != nil {
			return err
		}
		if err := c.readyEvent(s.handle(), nil).wait(ctx); err != nil {
			return err
		}
	}
	if s.buffer.info.dynamic {
		s.shape.Dims, err = s.unpaddedDims()
	}
	return err
}

func (s source) client() *Client    { return s.buffer.info.device.client }
func (s source) api() *cshim.API    { return s.client().plugin.api }
func (s source) handle() abi.Buffer { return abi.Buffer(s.Handle()) }

// unpaddedDims checks the sizes, since a read with one past its bound would leave the buffer's memory.
func (s source) unpaddedDims() ([]int, error) {
	dims, err := s.storedDims()
	for i, size := range dims {
		if size < 0 || size > s.shape.Dims[i] {
			return nil, Errorf(OutOfRange, "the program set a dimension of %v outside its bound: the sizes read %v", s.shape, dims)
		}
	}
	return dims, err
}

// storedDims returns the sizes that XLA keeps after a dynamic array's elements, an int32 for each dimension. The
// CPU plugin would read them on one of its threads, which the client's handlers may all be holding.
func (s source) storedDims() ([]int, error) {
	if !s.client().sharesHostMemory {
		dims, err := cshim.Get(s.api(), abi.BufferUnpaddedDims, s.handle())
		return copyInts(dims), err
	}
	pointer, err := s.pointer()
	if err != nil {
		return nil, err
	}
	dims := make([]int, len(s.shape.Dims))
	stored := unsafe.Slice((*byte)(unsafe.Add(pointer, s.shape.Type.DeviceSize(s.shape.Len()))), 4*len(dims))
	for i := range dims {
		dims[i] = int(int32(binary.NativeEndian.Uint32(stored[4*i:])))
	}
	return dims, nil
}

// pointer returns the address of the buffer's memory, which stays put because a buffer that is held is
// neither freed nor donated.
func (s source) pointer() (unsafe.Pointer, error) {
	return cshim.Get(s.api(), abi.BufferPointer, s.handle())
}

// inPlace returns the elements where they lie, in memory that Go can read. That is a hundred times faster
// for a small buffer than the plugin's own copy, which goes through a thread pool.
func (s source) inPlace() ([]byte, error) {
	pointer, err := s.pointer()
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(pointer), s.shape.Type.DeviceSize(s.shape.Len())), nil
}

func (s source) readRaw(dst []byte, offset int) error {
	size, err := cshim.Get(s.api(), abi.BufferDeviceSize, s.handle())
	switch {
	case err != nil:
		return err
	case offset < 0 || offset > size || len(dst) > size-offset:
		return Errorf(OutOfRange, "%d bytes at offset %d do not lie in the %d bytes of %v", len(dst), offset, size, s.shape)
	case len(dst) == 0:
		return nil
	case s.client().sharesHostMemory:
		pointer, err := s.pointer()
		if err == nil {
			copy(dst, unsafe.Slice((*byte)(pointer), size)[offset:])
		}
		return err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.CopyRawToHostArgs{Buffer: s.handle(), Dst: abi.Pin(&pinner, dst).Data, Offset: offset, TransferSize: len(dst)}
	if err := cshim.Call(s.api(), abi.BufferCopyRawToHost, args); err != nil {
		return err
	}
	return cshim.Await(s.api(), args.Event)
}

// isInGoForm reports whether the buffer's memory is already the slice that a download would make.
func (s source) isInGoForm() bool {
	elem := s.shape.Type
	return s.client().sharesHostMemory && s.buffer.info.layout.IsRowMajor() && elem != dtype.Pred && !elem.IsSubByte()
}

// borrow returns the elements, with no copy if it can. They are valid until Release.
func (s source) borrow() ([]byte, error) {
	if s.isInGoForm() {
		return s.inPlace()
	}
	return s.read()
}

// read returns the elements in new, aligned memory.
func (s source) read() ([]byte, error) {
	if s.isInGoForm() {
		data, err := s.inPlace()
		if err != nil {
			return nil, err
		}
		return hostmem.Clone(data)
	}
	data, err := hostmem.Aligned(s.shape.hostSize())
	if err != nil {
		return nil, err
	}
	return data, s.readInto(data)
}

// readInto fills dst with the elements in their Go form, in row-major order.
func (s source) readInto(dst []byte) (err error) {
	if len(dst) == 0 {
		return nil
	}
	// The order is kept and changed here, since plugins differ on whether they heed a host layout.
	order := Layout{MinorToMajor: s.buffer.info.layout.MinorToMajor}
	elem, inOrder := s.shape.Type, dst
	if !order.IsRowMajor() && (elem.IsSubByte() || !s.client().sharesHostMemory) {
		if inOrder, err = hostmem.Aligned(len(dst)); err != nil {
			return err
		}
	}
	if s.client().sharesHostMemory {
		data, err := s.inPlace()
		if err != nil {
			return err
		}
		if elem.IsSubByte() {
			hostmem.Unpack(inOrder, data, elem)
		} else if order.IsRowMajor() {
			copy(dst, data)
		} else {
			inOrder = data
		}
	} else if err := s.transfer(inOrder, order); err != nil {
		return err
	}
	if !order.IsRowMajor() {
		hostmem.Gather(dst, inOrder, 0, elem.Size(), s.shape.Dims, s.shape.denseStrides(order))
	}
	hostmem.Normalize(dst, elem)
	return nil
}

// transfer has the plugin copy the elements to dst, a byte or more each and with no tiles.
func (s source) transfer(dst []byte, order Layout) error {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.BufferToHostArgs{Buffer: s.handle(), HostLayout: order.pin(&pinner, len(s.shape.Dims)), Destination: abi.Pin(&pinner, dst)}
	if err := cshim.Call(s.api(), abi.BufferToHost, args); err != nil {
		return err
	}
	return cshim.Await(s.api(), args.Event)
}
