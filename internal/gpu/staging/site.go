package staging

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// stagedSite is the call site of a handler that works on host memory.
type stagedSite struct {
	site
	target string
	pinned lease
}

func (s *stagedSite) Serve(r handler.Request) error {
	defer enter(r)()
	c := newCall(r)
	defer c.end()
	if r.Frame.Stage == abi.StagePrepare { // There is no stream yet, and the handler gets no buffers.
		return c.serve(s.Site)
	}
	stream, err := waitableStream(r)
	if err != nil {
		return s.fail(r, err)
	}
	if r.Frame.Stage == abi.StageInitialize {
		return s.initialize(c, stream)
	}

	b := s.pinned.take(stream, c.size, true)
	c.place(b.memory)
	defer b.releaseAfter(stream)
	if err := s.copy(c, stream, b, true); err != nil {
		return s.fail(r, fmt.Errorf("copy the operands from the device: %w", err))
	}
	if err := c.serve(s.Site); err != nil {
		return err
	}
	if err := s.copy(c, stream, b, false); err != nil {
		return s.fail(r, fmt.Errorf("copy the results to the device: %w", err))
	}
	return nil
}

// initialize sees to it that the execute stage finds a block.
func (s *stagedSite) initialize(c *call, stream cuda.Stream) error {
	if err := s.pinned.reserve(stream.Context, c.size); err != nil {
		return s.fail(c.device, fmt.Errorf("allocate %d bytes of pinned memory: %w", c.size, err))
	}
	if !s.initializes {
		return nil
	}
	// The device's buffers hold nothing yet, so there is nothing to copy.
	b := s.pinned.take(stream, c.size, false)
	defer b.release()
	c.place(b.memory)
	return c.serve(s.Site)
}

// copy brings the operands to the host and waits for them, or queues the results for the device. The first waits
// even if there are no operands, so that the handler's effects follow the work that the program puts before them.
func (s *stagedSite) copy(c *call, stream cuda.Stream, b *block, toHost bool) error {
	if record := c.device.Record; record != nil {
		if observer, ok := record.Observer.(CopyObserver); ok {
			return s.copyObserved(observer, c, stream, b, toHost)
		}
	}
	_, err := c.enqueueCopies(stream, b.memory, toHost)
	if err == nil && toHost {
		err = stream.Synchronize()
	}
	return err
}

// copyObserved waits on both sides of the copies, so that their time includes none of the device's other work.
func (s *stagedSite) copyObserved(observer CopyObserver, c *call, stream cuda.Stream, b *block, toHost bool) error {
	if toHost {
		if err := stream.Synchronize(); err != nil {
			return err
		}
	}
	start := time.Now()
	bytes, err := c.enqueueCopies(stream, b.memory, toHost)
	if err != nil || bytes == 0 {
		return err
	}
	if err := stream.Synchronize(); err != nil {
		return err
	}
	elapsed := time.Since(start)
	ordinal, _ := c.DeviceOrdinal(nil) // A host without ordinals has one device.
	observer.ObserveCopy(s.target, ordinal, toHost, bytes, start, elapsed)
	return nil
}

func (c *call) enqueueCopies(stream cuda.Stream, memory unsafe.Pointer, toHost bool) (bytes int, err error) {
	for _, r := range c.regions {
		switch host := unsafe.Add(memory, r.offset); {
		case toHost && r.operand:
			err = stream.CopyToHost(host, r.device, r.size)
		case !toHost && r.result:
			err = stream.CopyToDevice(r.device, host, r.size)
		default:
			continue
		}
		if err != nil {
			return 0, err
		}
		bytes += r.size
	}
	return bytes, nil
}

// fail treats an error of staging as the handler's own errors are treated.
func (s *stagedSite) fail(r handler.Request, cause error) error {
	err := status.Errorf(status.Of(cause), "xlaffi: call %s: %w", s.target, cause)
	if r.Record == nil {
		return err
	}
	if r.Record.Fail(err); r.Record.DeferErrors {
		return hide(r, err)
	}
	return err
}

func (s *stagedSite) Close() error {
	s.pinned.end()
	return s.site.Close()
}
