package callback

import (
	"context"
	"fmt"
	"iter"
	"sync"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// ErrSlowReader ends a [Stream] whose buffer is full. Its code is [pjrt.ResourceExhausted].
var ErrSlowReader = pjrt.Errorf(pjrt.ResourceExhausted, "the stream's reader has fallen too far behind")

// Stream puts a buffer between a program and a reader that may be slow, such as a network client. A callback that waited
// for that reader would hold its device, and all the calls that are joined with its own.
//
// Ranging over the stream calls run on a goroutine, which should bind send and run programs with ctx. The loop gets a
// copy of the operands of each call of send, in order, and last the error of run, if any. send never waits: if limit
// calls are unread, it fails with [ErrSlowReader]. Leaving the loop early cancels ctx, and waits for run to return.
func Stream(ctx context.Context, limit int, run func(ctx context.Context, send Func) error) iter.Seq2[[]*pjrt.HostArray, error] {
	return func(yield func([]*pjrt.HostArray, error) bool) {
		if ctx == nil || run == nil || limit < 1 {
			yield(nil, pjrt.Errorf(pjrt.InvalidArgument, "callback: stream: expected a context, a function and a limit of 1 or more, got the limit %d", limit))
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		s := &stream{limit: limit, changed: make(chan struct{}, 1), done: make(chan struct{})}
		go s.produce(ctx, run)
		defer func() {
			cancel()
			if <-s.done; s.panicked != nil {
				panic(s.panicked)
			}
		}()
		for operands, ok := s.next(); ok; operands, ok = s.next() {
			if !yield(operands, nil) {
				return
			}
		}
		if s.err != nil {
			yield(nil, s.err)
		}
	}
}

// stream has a slice and not a channel, so that a generous limit costs no memory.
type stream struct {
	limit   int
	changed chan struct{}

	mu     sync.Mutex
	unread [][]*pjrt.HostArray
	ended  bool

	// These are set before done is closed.
	done     chan struct{}
	err      error
	panicked any
}

func (s *stream) produce(ctx context.Context, run func(context.Context, Func) error) {
	defer func() {
		s.panicked = recover() // It belongs to the reader's goroutine, where a server recovers from it.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ended = true
		close(s.done)
	}()
	s.err = run(ctx, s.send)
}

func (s *stream) send(c xlaffi.Call, p Params) (err error) {
	if c.Stage() != xlaffi.Execute {
		return nil
	}
	if len(p.Results) > 0 {
		return pjrt.Errorf(pjrt.InvalidArgument, "stream: the program wants the results %v, and a stream gives none", p.Results)
	}
	operands := make([]*pjrt.HostArray, len(p.Args))
	for i, arg := range p.Args {
		if operands[i], err = copyOf(arg); err != nil {
			return fmt.Errorf("stream: operand %d: %w", i, err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended:
		return pjrt.Errorf(pjrt.FailedPrecondition, "stream: its function has returned, and must wait for the programs that it starts")
	case len(s.unread) == s.limit:
		return ErrSlowReader
	}
	s.unread = append(s.unread, operands)
	select {
	case s.changed <- struct{}{}:
	default:
	}
	return nil
}

func copyOf(arg xlaffi.AnyArg) (*pjrt.HostArray, error) {
	if !arg.IsHost() || arg.Type().IsSubByte() {
		return nil, pjrt.Errorf(pjrt.Unimplemented, "%v is in device memory, or has elements of less than a byte", arg)
	}
	view, err := pjrt.HostArrayOf(arg.Type(), arg.Bytes(), arg.Dims()...)
	if err != nil {
		return nil, err
	}
	return view.Clone()
}

// next waits for a call's operands. It reports false once all are read and the function has returned.
func (s *stream) next() (operands []*pjrt.HostArray, ok bool) {
	for {
		s.mu.Lock()
		ended := s.ended
		if ok = len(s.unread) > 0; ok {
			operands, s.unread[0], s.unread = s.unread[0], nil, s.unread[1:]
		}
		s.mu.Unlock()
		if ok || ended {
			return operands, ok
		}
		select {
		case <-s.changed:
		case <-s.done:
		}
	}
}
