package pjrt

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
)

// Chunk is part of an array that a program sends to the host. The chunks of one array come in order.
type Chunk struct {
	// Device is the one that sends.
	Device *Device
	// Data is the next bytes of the array. It is the callback's to keep.
	Data []byte
	// Total is the size of the whole array in bytes, and Last marks its final chunk.
	Total int
	Last  bool
}

// OnSend has fn serve the program's stablehlo.send to the host on a channel, for every device, possibly for
// several at once. If it fails or panics, the execution fails with its error. Of two callbacks for one
// channel, the later one holds.
//
// Once a callback fails, panics or calls runtime.Goexit, the context of the others ends and none starts. Run returns
// after all have. Like a handler, a callback cannot wait for work on its own client. XLA's GPU client picks a callback
// by replica, so with several partitions a chunk or stream may name another device than the one that runs the operation.
//
// The CPU plugin does not support it: use handlers/callback there.
func OnSend(channel int64, fn func(ctx context.Context, chunk Chunk) error) RunOption {
	return hostCallback{channel: channel, send: fn}.option()
}

// OnRecv is [OnSend] for stablehlo.recv. fn runs on a goroutine of its own, and must write the whole array
// before it returns. PJRT has no way to fail a recv, so if fn fails or writes less, the program gets zeros
// for the rest, and the execution then returns the error. ctx also ends if the execution fails.
func OnRecv(channel int64, fn func(ctx context.Context, stream *RecvStream) error) RunOption {
	return hostCallback{channel: channel, recv: fn}.option()
}

// hostCallback has one of its two functions.
type hostCallback struct {
	channel int64
	send    func(context.Context, Chunk) error
	recv    func(context.Context, *RecvStream) error
}

func (h hostCallback) option() RunOption {
	return launchOption(func(s *launchSettings) error {
		switch {
		case h.send == nil && h.recv == nil:
			return Errorf(InvalidArgument, "the callback for channel %d is nil", h.channel)
		case h.channel < 0:
			return Errorf(InvalidArgument, "the channel of a callback is %d, and must not be negative", h.channel)
		}
		for i, other := range s.hostCallbacks {
			if other.channel == h.channel && (other.send == nil) == (h.send == nil) {
				s.hostCallbacks[i] = h
				return nil
			}
		}
		s.hostCallbacks = append(s.hostCallbacks, h)
		return nil
	})
}

func (h hostCallback) String() string {
	if h.send != nil {
		return fmt.Sprintf("send on channel %d", h.channel)
	}
	return fmt.Sprintf("recv on channel %d", h.channel)
}

// hostTransfers serves the send and recv callbacks of one execution.
type hostTransfers struct {
	cshim.HostTransfers
	api    *cshim.API
	record *execution.Record
	ctx    context.Context
	cancel context.CancelFunc

	// mu is read-locked by whatever needs the execution not to have ended.
	mu      sync.RWMutex
	ended   bool
	running sync.WaitGroup
}

// unusedChannel is that of no operation.
const unusedChannel = -1

var errExecutionEnded = Errorf(FailedPrecondition, "the execution has ended")

// checkHostCallbacks refuses callbacks that could never be called.
func (l *launch) checkHostCallbacks() error {
	if len(l.settings.hostCallbacks) > 0 && l.exe.client.platform == cpuPlatform {
		return Errorf(Unimplemented, "the CPU platform has no send and recv callbacks: use handlers/callback")
	}
	return nil
}

// runWithHostCallbacks is Run for a launch that has some. They have all returned when it does.
func (l *launch) runWithHostCallbacks() error {
	t := &hostTransfers{api: l.exe.client.plugin.api, record: l.record}
	t.ctx, t.cancel = context.WithCancel(l.record.Context())
	for _, device := range l.devices {
		// XLA's GPU client finds no recv callbacks unless there is a send callback too.
		t.AddSender(unusedChannel, func([]byte, int, bool) error { return nil })
		for _, callback := range l.settings.hostCallbacks {
			t.add(callback, device)
		}
	}
	t.Attach(&l.Launch)
	defer t.Free(&l.Launch)
	err := l.Run(t.api)
	if err != nil {
		l.record.Fail(err) // It comes before the errors of the callbacks that it interrupts.
	}
	t.mu.Lock()
	t.ended = true
	t.mu.Unlock()
	if err != nil {
		t.cancel()
	}
	t.running.Wait()
	t.cancel()
	return err
}

func (t *hostTransfers) add(h hostCallback, device *Device) {
	if h.send != nil {
		t.AddSender(h.channel, func(data []byte, total int, last bool) error {
			return t.serveSend(h, Chunk{Device: device, Data: data, Total: total, Last: last})
		})
	} else {
		t.AddReceiver(h.channel, func(stream abi.Stream) { t.serveRecv(h, device, stream) })
	}
}

// unlessEnded calls fn, and keeps the execution from being seen as ended meanwhile.
func (t *hostTransfers) unlessEnded(fn func() error) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.ended {
		return errExecutionEnded
	}
	return fn()
}

func (t *hostTransfers) begin() error {
	return t.unlessEnded(func() error {
		t.running.Add(1)
		return nil
	})
}

func (t *hostTransfers) serveSend(h hostCallback, chunk Chunk) error {
	if err := t.begin(); err != nil {
		return err
	}
	defer t.running.Done()
	err := t.call(h, func() error { return h.send(t.ctx, chunk) })
	if t.record.DeferErrors {
		return nil
	}
	return err
}

func (t *hostTransfers) serveRecv(h hostCallback, device *Device, handle abi.Stream) {
	destroy := func() { _ = cshim.Do(t.api, abi.StreamDestroy, handle) } // It cannot fail, short of a wrong struct size.
	if t.begin() != nil {
		destroy()
		return
	}
	// The program may have yet to send what this callback waits for.
	go func() {
		defer t.running.Done()
		defer destroy()
		stream, err := newRecvStream(t, device, handle)
		if err != nil {
			t.record.Fail(fmt.Errorf("%v: %w", h, err))
			return
		}
		_ = t.call(h, func() error { // The record keeps the error.
			if err := h.recv(t.ctx, stream); err != nil {
				return err
			}
			return stream.checkComplete()
		})
		stream.finish()
	}()
}

// call runs a user's callback under the rules of a handler.
func (t *hostTransfers) call(h hostCallback, fn func() error) error {
	err := t.record.Admit()
	if err == nil {
		err = execution.CallAs(h.String(), t.record, fn)
	}
	if err != nil {
		err = fmt.Errorf("%v: %w", h, err)
		t.record.Fail(err)
		t.cancel()
	}
	return err
}

// RecvStream takes the bytes of an array that a program receives from the host: see [OnRecv]. It is an
// [io.Writer], until its callback returns.
type RecvStream struct {
	transfers     *hostTransfers
	device        *Device
	handle        abi.Stream
	size, granule int

	mu      sync.Mutex
	written int
	// pending is written, but less than a granule.
	pending []byte
	// err is the plugin's refusal of a chunk, or says that the callback has returned.
	err error
}

func newRecvStream(t *hostTransfers, device *Device, handle abi.Stream) (*RecvStream, error) {
	size, sizeErr := cshim.Get(t.api, abi.StreamTotalBytes, handle)
	granule, granuleErr := cshim.Get(t.api, abi.StreamGranuleSize, handle)
	return &RecvStream{transfers: t, device: device, handle: handle, size: size, granule: max(granule, 1)}, errors.Join(sizeErr, granuleErr)
}

// Device returns the device that receives.
func (s *RecvStream) Device() *Device { return orZero(s).device }

// Size returns the number of bytes that the array has.
func (s *RecvStream) Size() int { return orZero(s).size }

// Granule returns the number of bytes that the device takes at a time. Write gathers smaller pieces.
func (s *RecvStream) Granule() int { return orZero(s).granule }

// Written returns the number of bytes written so far.
func (s *RecvStream) Written() int {
	s = orZero(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// Write sends a copy of data as the array's next bytes. If they go past its end, it sends none of them.
func (s *RecvStream) Write(data []byte) (int, error) {
	if s == nil || s.transfers == nil {
		return 0, during("write to stream", Errorf(InvalidArgument, "the stream is nil"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.write(data); err != nil {
		return 0, during("write to stream", err)
	}
	return len(data), nil
}

func (s *RecvStream) write(data []byte) error {
	switch {
	case s.err != nil || len(data) == 0:
		return s.err
	case len(data) > s.size-s.written:
		return Errorf(OutOfRange, "the array has %d bytes, %d are written, and %d more do not fit", s.size, s.written, len(data))
	}
	s.written += len(data)
	if len(s.pending) > 0 {
		data = append(s.pending, data...)
	}
	whole := len(data) - len(data)%s.granule
	if whole > 0 {
		s.err = s.addChunk(data[:whole])
	}
	s.pending = append([]byte(nil), data[whole:]...)
	return s.err
}

func (s *RecvStream) addChunk(data []byte) error {
	api := s.transfers.api
	var arrived abi.Event
	// Once the execution has ended, the memory behind the stream may be another's.
	err := s.transfers.unlessEnded(func() (err error) {
		arrived, err = cshim.AddChunk(api, s.handle, data)
		return err
	})
	if err != nil {
		return err
	}
	return cshim.Await(api, arrived)
}

func (s *RecvStream) checkComplete() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && s.written < s.size {
		return Errorf(InvalidArgument, "the callback wrote %d of the array's %d bytes", s.written, s.size)
	}
	return s.err
}

// paddingChunk bounds the memory that finish needs.
const paddingChunk = 1 << 20

// finish fills the rest with zeros, without which the device would wait for ever, and closes the stream.
func (s *RecvStream) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size == 0 {
		_ = s.addChunk(nil) // Only a chunk completes a stream, and an error here fails the execution itself.
	}
	zeros := make([]byte, min(s.size-s.written, paddingChunk))
	for s.written < s.size && s.err == nil {
		_ = s.write(zeros[:min(s.size-s.written, len(zeros))]) // The callback's error is the one to report.
	}
	s.err = Errorf(FailedPrecondition, "the stream is used after its callback returned")
}
