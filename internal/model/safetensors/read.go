package safetensors

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/internal/status"
)

const (
	// pieceSize is the most bytes of one read. It is a multiple of every element's size.
	pieceSize = 4 << 20
	// maxReaders is about as many threads as it takes to use all of the memory's bandwidth.
	maxReaders = 8
)

// piece is a range of a part's bytes in the file.
type piece struct {
	*part
	offset, length int64
}

// read gives the parts, which are in the order of the file, memory of their own, and fills it.
func (t *Tensors) read(ctx context.Context, f *file, parts []*part) error {
	if len(parts) == 0 {
		return nil
	}
	if err := t.allocate(parts); err != nil {
		return err
	}
	var pieces []piece
	for _, p := range parts {
		for offset := int64(0); offset < p.size(); offset += pieceSize {
			pieces = append(pieces, piece{p, offset, min(pieceSize, p.size()-offset)})
		}
	}
	var source io.ReaderAt = &stream{f.File, f.length}
	readers := 1
	if onDisk, ok := f.File.(*os.File); ok {
		source, readers = onDisk, min(runtime.GOMAXPROCS(0), maxReaders, len(pieces))
	}
	var next atomic.Int64
	var group sync.WaitGroup
	errs := make([]error, readers)
	for r := range readers {
		group.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(pieces)); i = next.Add(1) - 1 {
				if err := cmp.Or(ctx.Err(), pieces[i].read(source)); err != nil {
					errs[r] = fmt.Errorf("tensor %q: %w", pieces[i].names[0], err)
					next.Store(int64(len(pieces)))
				}
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}

func (t *Tensors) allocate(parts []*part) error {
	padded := func(p *part) int64 { return (p.wantedSize() + hostmem.Alignment - 1) &^ (hostmem.Alignment - 1) }
	var total int64
	for _, p := range parts {
		total += padded(p)
	}
	free, err := syscall.Mmap(-1, 0, int(total), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return status.Errorf(status.ResourceExhausted, "%d bytes of host memory: %w", total, err)
	}
	preferHugePages(free)
	t.regions = append(t.regions, free)
	for _, p := range parts {
		p.data, free = free[:p.wantedSize():p.wantedSize()], free[padded(p):]
	}
	return nil
}

func (p piece) read(source io.ReaderAt) error {
	if !p.needsConversion() {
		_, err := source.ReadAt(p.data[p.offset:][:p.length], p.start()+p.offset)
		return err
	}
	stored := make([]byte, p.length)
	if _, err := source.ReadAt(stored, p.start()+p.offset); err != nil {
		return err
	}
	from := types[p.Type]
	return converter(from, p.elem)(p.data[p.offset/int64(from.Size())*int64(p.elem.Size()):], stored)
}

// stream serves reads at rising offsets from a file that may only go forwards, such as one in an archive.
type stream struct {
	io.Reader
	position int64
}

func (s *stream) ReadAt(data []byte, offset int64) (n int, err error) {
	if seeker, ok := s.Reader.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, s.Reader, offset-s.position)
	}
	if err == nil {
		n, err = io.ReadFull(s.Reader, data)
	}
	s.position = offset + int64(n)
	return n, err
}
