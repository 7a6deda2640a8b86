package pjrt

import (
	"context"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/execution"
)

// Run runs a program that was compiled for one device, and returns its results. Each argument must have
// its parameter's element type, dimensions and layout, and be on the executable's device. For a token
// parameter, pass a token that another execution returned, or nil for a new one.
//
// Runs wait for their device in the order of their arrival. If ctx ends during that wait, Run returns at once,
// and the program never starts. If it has started, Run waits for it, since XLA cannot abandon an execution; no
// Go handler starts after ctx has ended.
//
// If a handler fails, [errors.Is] and [errors.As] find its error in the one that Run returns.
func (e *Executable) Run(ctx context.Context, args []*Buffer, opts ...RunOption) ([]*Buffer, error) {
	l, err := e.prepare(ctx, [][]*Buffer{args}, opts)
	if err != nil {
		return nil, during("run", err)
	}
	defer l.release()
	results, err := l.run()
	return results, during("run", err)
}

// RunSharded is [Executable.Run] for any number of devices. args[i] are the arguments, and the i-th list
// returned the results, of Devices()[i]. For a program with no parameters, args may be nil.
//
// All arguments are checked before any device starts. In a program with collectives, every device must
// reach each of them, or XLA ends the process. So a handler that fails there does not stop the program:
// it and all later Go handlers give zeros, and the error is returned at the end.
func (e *Executable) RunSharded(ctx context.Context, args [][]*Buffer, opts ...RunOption) ([][]*Buffer, error) {
	l, err := e.prepare(ctx, args, opts)
	if err != nil {
		return nil, during("run", err)
	}
	defer l.release()
	return l.runSharded()
}

// Start is [Executable.RunSharded] without the wait. It reports wrong arguments itself. The execution
// holds its arguments, its user data and the executable until it ends, so they may be closed at once. ctx
// is that of the whole execution. It takes its place in the queue before Start returns, unless an argument
// is still being filled. Tiny programs may overlap, so pass results or tokens on where order matters.
func (e *Executable) Start(ctx context.Context, args [][]*Buffer, opts ...RunOption) (*Execution, error) {
	l, err := e.prepare(ctx, args, opts)
	if err != nil {
		return nil, during("start", err)
	}
	l.closeDonated() // Now, so that the caller never sees a buffer close later by itself.
	x := &Execution{client: e.client, done: make(chan struct{})}
	go func() {
		results, err := l.runSharded()
		l.release()
		x.finish(results, err)
	}()
	return x, nil
}

// Execution is a run that [Executable.Start] began. It is safe for concurrent use.
type Execution struct {
	client *Client
	done   chan struct{}

	mu            sync.Mutex
	results       [][]*Buffer
	err           error
	taken, closed bool
}

func (x *Execution) finish(results [][]*Buffer, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.results, x.err = results, err
	if x.closed {
		_ = x.discard() // Close has returned.
	}
	close(x.done)
}

// Done returns a channel that is closed when the execution has ended, well or badly.
func (x *Execution) Done() <-chan struct{} {
	if x == nil || x.done == nil {
		return alreadyDone
	}
	return x.done
}

// Wait returns the results, which are then the caller's to close, or the execution's error. If ctx ends
// first, it abandons only the wait, and may be called again. Every call returns the same buffers.
func (x *Execution) Wait(ctx context.Context) ([][]*Buffer, error) {
	if err := x.await(ctx); err != nil {
		return nil, during("wait", err)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return nil, during("wait", errClosed("execution"))
	}
	if x.err != nil {
		return nil, x.err
	}
	x.taken = true
	return collect(x.results, slices.Clone), nil
}

func (x *Execution) await(ctx context.Context) error {
	if x == nil || x.client == nil {
		return Errorf(InvalidArgument, "the execution is nil")
	}
	if ctx == nil {
		return errNilContext
	}
	select {
	case <-x.done:
		return nil
	default:
	}
	return await(ctx, x.client.queue, x.done)
}

// Close frees the results, now or when they come, unless Wait has returned them. It neither stops the
// execution nor waits for it.
func (x *Execution) Close() error {
	if x == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.closed = true
	return x.discard()
}

func (x *Execution) discard() (err error) {
	if !x.taken {
		err = closeAll(slices.Concat(x.results...))
	}
	x.results = nil
	return err
}

// RunOption is an option of one execution. It may be used again, and by many executions at once.
type RunOption execution.Option[launchSettings]

// launchSettings is what run options set, besides what handlers see.
type launchSettings struct {
	donated       []int
	device        *Device // chosen for a portable executable
	hostCallbacks []hostCallback
	// turn is the run's ticket: its own, or that of a caller who has already waited for the device.
	turn *execution.Ticket
}

// UseTicket is for [execution.LendTicket], which cannot name this type. It reports whether the device and the donations
// are still the lender's to choose.
func (s *launchSettings) UseTicket(t *execution.Ticket) bool {
	s.turn = t
	return s.device == nil && len(s.donated) == 0
}

func launchOption(apply func(*launchSettings) error) RunOption {
	return execution.NewLaunchOption[RunOption](func(_ *execution.Settings, s *launchSettings) error { return apply(s) })
}

// ExecuteContext joins options, typically user data, into one that many executions can share. XLA's
// execute context is built once and reused for as long as the types of user data, and the C pointers
// among them, stay the same.
func ExecuteContext(opts ...RunOption) RunOption {
	opts = slices.Clone(opts)
	return execution.NewLaunchOption[RunOption](func(s *execution.Settings, launch *launchSettings) error {
		return execution.ApplyAll(opts, s, launch)
	})
}

// Donate gives up the arguments at these positions, on every device, so that the program can write its
// results over them. Those buffers are closed when the program starts, whether or not it succeeds, so a
// run that is refused or gives up waiting leaves them as they were. [Executable.Start] closes them before
// it returns an execution. Without Donate, an argument never changes.
//
// Memory is reused for the parameters that [Executable.Donatable] lists, and only if nothing else is using
// the buffer at that moment. Otherwise XLA works on a copy, with the same results.
func Donate(args ...int) RunOption {
	args = slices.Clone(args)
	return launchOption(func(s *launchSettings) error {
		s.donated = append(s.donated, args...)
		return nil
	})
}

// OnDevice chooses the device of a [Portable] executable. For any other it is an error, unless d is the
// one device that the executable has.
func OnDevice(d *Device) RunOption {
	return launchOption(func(s *launchSettings) error {
		if d == nil {
			return Errorf(InvalidArgument, "the device is nil")
		}
		s.device = d
		return nil
	})
}

// LaunchID numbers an execution, and handlers see the number as their run ID. A plugin that spans processes
// uses it to check that all of them launch the same programs in the same order. In a single process, an
// execution that has none, or 0, gets one of its own from 2^30 up.
func LaunchID(id int32) RunOption {
	return execution.NewOption[RunOption](func(s *execution.Settings) error {
		s.LaunchID = id
		return nil
	})
}
