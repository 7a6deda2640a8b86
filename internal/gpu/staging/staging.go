// Package staging runs Go handlers on a CUDA device's buffers. It stands between XLA and a handler's call site,
// so that the path of a call on the CPU has no part in it.
//
// An ordinary handler reads and writes host memory. Its operands are copied to pinned memory on the call's
// stream, the stream is synchronized once, the handler runs, and its results are queued for copying back.
// A handler that takes device memory gets the call as it is.
//
// Every call site gets the initialize stage. Pinned memory is allocated there, and device code loaded, because the
// driver may wait for the device to do either, and during an execution that can deadlock with a collective.
package staging

import (
	"fmt"
	"runtime"
	"time"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/gpu/release"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// CopyObserver is an execution.Observer that also wants to know of a staged call's copies.
type CopyObserver interface {
	ObserveCopy(target string, deviceOrdinal int, toHost bool, bytes int, start time.Time, elapsed time.Duration)
}

// Instantiate prepares a call site of spec whose buffers are in device memory.
func Instantiate(spec *handler.Spec, r handler.Request) (handler.Site, error) {
	if !spec.AnyMemory {
		r.Host = &call{device: r}
	}
	inner, err := spec.Instantiate(r)
	if err != nil {
		return nil, err
	}
	release.AddSites(1)
	s := site{inner, spec.Initialize}
	if spec.AnyMemory {
		return directSite{s}, nil
	}
	return &stagedSite{site: s, target: spec.Name}, nil
}

// Executing is for tests. If it is set, it is told on XLA's thread when the execute stage of a call starts and ends.
var Executing func(bool)

// site is what the two kinds of call site share.
type site struct {
	handler.Site
	// initializes says that the handler asked for that stage.
	initializes bool
}

// enter starts a stage, and returns the function that ends it.
func enter(r handler.Request) (leave func()) {
	if r.Frame.Stage == abi.StageInitialize {
		release.Now()
	} else if r.Frame.Stage == abi.StageExecute && Executing != nil {
		Executing(true)
		return func() { Executing(false) }
	}
	return func() {}
}

// Close is called once, when XLA destroys the call site.
func (s site) Close() error {
	defer release.AddSites(-1)
	return s.Site.Close()
}

// directSite is the call site of a handler that works on device memory.
type directSite struct{ site }

func (s directSite) Serve(r handler.Request) error {
	defer enter(r)()
	if r.Frame.Stage == abi.StageInitialize {
		// The handler may make a module first.
		defer devicecode.LoadAll(func() (cuda.Stream, error) { return streamOf(r) })
		if !s.initializes {
			return nil
		}
	}
	err := s.Site.Serve(r)
	if err == nil && r.Record != nil && r.Record.DeferErrors && r.Record.Failure() != nil {
		return hide(r, r.Record.Failure())
	}
	return err
}

// hide keeps a failure from XLA: the program goes on, with zeros for the call's results. While XLA records a
// graph it returns the failure instead, since every later execution would replay the zeros.
func hide(r handler.Request, failure error) error {
	if r.Frame.Stage != abi.StageExecute {
		return nil
	}
	stream, err := streamOf(r)
	if err != nil {
		return nil //nolint:nilerr // The execution has failed already, and another kind of device has no such stream.
	}
	if stream.Capturing {
		return failure
	}
	for _, result := range r.Frame.Results.Slice() {
		_ = stream.Fill(result.Data, 0, sizeOf(result)) // Run reports the first failure, and returns no results.
	}
	return nil
}

// Read copies device memory to dst on the call's stream, and waits for it.
func Read(r handler.Request, dst []byte, src unsafe.Pointer) error {
	if err := read(r, dst, src); err != nil {
		return fmt.Errorf("copy from the device: %w", err)
	}
	return nil
}

func read(r handler.Request, dst []byte, src unsafe.Pointer) error {
	stream, err := waitableStream(r)
	if err != nil {
		return err
	}
	var pins runtime.Pinner // This also keeps dst off the stack.
	defer pins.Unpin()
	pins.Pin(unsafe.SliceData(dst))
	if err := stream.CopyToHost(unsafe.Pointer(unsafe.SliceData(dst)), src, len(dst)); err != nil {
		return err
	}
	return stream.Synchronize()
}

func streamOf(r handler.Request) (cuda.Stream, error) {
	handle, err := r.Host.Stream(r.Frame)
	if err != nil {
		return cuda.Stream{}, err
	}
	return cuda.StreamOf(handle)
}

func waitableStream(r handler.Request) (cuda.Stream, error) {
	stream, err := streamOf(r)
	if err == nil && stream.Capturing {
		err = status.Errorf(status.FailedPrecondition,
			"XLA is recording a command buffer, in which the host cannot wait for the device; the handler must not be CommandBufferCompatible")
	}
	return stream, err
}

// sizeOf counts a buffer's bytes. Elements of fewer than 8 bits are packed, as they are on the CPU.
func sizeOf(b *abi.FrameBuffer) int {
	element := dtype.Type(b.Type)
	if element == dtype.Token {
		return 0
	}
	count := 1
	for _, dim := range b.Shape() {
		count *= dim
	}
	return element.DeviceSize(count)
}
