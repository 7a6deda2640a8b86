package xlaffi

import (
	"context"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// Stage is a point in the life of a call site at which XLA calls its handler.
type Stage int

// The stages, in order. A function is called only at Execute unless it has the option [AtStages].
const (
	// Instantiate happens once for each call site, when the program is compiled or loaded.
	Instantiate Stage = 0
	// Prepare happens on a GPU before each execution, to ask for resources. It has no user data and no stream.
	Prepare Stage = 1
	// Initialize happens on a GPU before each execution, once it has them.
	Initialize Stage = 2
	// Execute is the call itself.
	Execute Stage = 3
)

// String returns the name in lower case.
func (s Stage) String() string {
	if s < Instantiate || s > Execute {
		return fmt.Sprintf("stage %d", int(s))
	}
	return [...]string{"instantiate", "prepare", "initialize", "execute"}[s]
}

// Call is one call of a handler. It is safe for concurrent use until the handler returns. After that its
// context is canceled, it has no user data, and its other methods fail.
type Call struct {
	invocation *invocation
	generation uint64
	// The next call reuses the invocation, so what a goroutine may read without its lock is here.
	record *execution.Record
	stage  Stage
}

var errCallEnded = status.Errorf(status.FailedPrecondition, "the Call is used after its handler returned")

var endedContext = func() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(errCallEnded)
	return ctx
}()

func (c Call) active() bool { return c.invocation != nil && c.invocation.scope.Active(c.generation) }

func (c Call) userData(key *execution.Key) (any, bool) {
	if c.record == nil || !c.active() {
		return nil, false
	}
	if c.invocation.recordable && c.stage == Execute {
		c.refuseIfReplayable(key)
	}
	if rows := c.record.Rows; rows != nil && !rows.Shares(key) {
		// The handler may go on with a default, so the results must not count.
		_ = c.invocation.site.failure(c.record, "call", fmt.Errorf("user data %q: %w", key.Name, execution.ErrUnshared))
		return nil, false
	}
	return c.record.Get(key)
}

// refuseIfReplayable panics where a CUDA graph would keep one execution's user data for all that follow.
func (c Call) refuseIfReplayable(key *execution.Key) {
	if c.lock() != nil {
		return
	}
	defer c.invocation.mu.Unlock()
	if c.replayable() {
		panic(status.Errorf(status.FailedPrecondition, "a CommandBufferCompatible handler cannot read the user data %q at the execute stage, "+
			"since XLA replays its work without calling it; read it at the initialize stage, or drop the option", key.Name))
	}
}

// replayable reports whether XLA may record the call's work and repeat it later. The caller holds the lock.
func (c Call) replayable() bool { return c.invocation.recordable && !c.invocation.host.HostMemory() }

// Context returns the context that was given to Run, or at the instantiate stage to Compile. Under JAX
// it has no deadline and no values, and Ctrl-C cancels it.
func (c Call) Context() context.Context {
	if c.active() {
		return c.record.Context()
	}
	return endedContext
}

// Target returns the name of the handler.
func (c Call) Target() string {
	if c.invocation == nil {
		return ""
	}
	return c.invocation.site.name
}

// Stage returns the stage at which the handler is called.
func (c Call) Stage() Stage {
	if c.active() {
		return c.stage
	}
	return Execute
}

// RunID returns XLA's number for the execution, which is the same on all of its devices. On the CPU
// plugin it is the execution's launch ID.
func (c Call) RunID() (int64, error) { return ask(c, "run ID", handler.Host.RunID) }

// DeviceOrdinal returns the number of the device that makes the call. On a GPU it is CUDA's number, which differs
// from the device's ID if the client sees only some of the devices.
func (c Call) DeviceOrdinal() (int, error) {
	return ask(c, "device ordinal", handler.Host.DeviceOrdinal)
}

// Stream returns the platform's stream, such as a cudaStream_t, on which to launch device work. It is an
// [errors.ErrUnsupported] error on the CPU, and for a handler without the option [DeviceMemory].
func (c Call) Stream() (uintptr, error) {
	return ask(c, "stream", func(h handler.Host, frame *abi.CallFrame) (uintptr, error) {
		if h.HostMemory() {
			return 0, status.Errorf(status.Unimplemented, "the call works on host memory: only a handler with the option DeviceMemory has a stream, and only on a GPU")
		}
		return h.Stream(frame)
	})
}

// AllocateDevice returns device memory for work on the call's stream. It goes back to XLA's allocator,
// in stream order, when the handler returns. The alignment is a power of two. For a call on host memory it is
// an [errors.ErrUnsupported] error: use [Scratch]. It also fails in a [CommandBufferCompatible] handler, whose
// work XLA would replay after the memory has gone back.
func (c Call) AllocateDevice(size, alignment int) (unsafe.Pointer, error) {
	return ask(c, "device memory", func(h handler.Host, frame *abi.CallFrame) (unsafe.Pointer, error) {
		switch {
		case size < 0 || alignment <= 0 || bits.OnesCount(uint(alignment)) != 1:
			return nil, status.Invalidf("expected a size of 0 or more and a power of two as alignment, got %d and %d", size, alignment)
		case h.HostMemory():
			return nil, status.Errorf(status.Unimplemented, "a call on host memory has no device allocator; use Scratch")
		case c.replayable():
			return nil, status.Errorf(status.FailedPrecondition, "XLA replays the work of a CommandBufferCompatible handler after this memory is freed; "+
				"declare the memory as one more result, or drop the option")
		case size == 0:
			return nil, nil
		}
		data, err := h.Allocate(frame, size, alignment)
		if err == nil {
			c.invocation.deviceBlocks = append(c.invocation.deviceBlocks, deviceBlock{data, size})
		}
		return data, err
	})
}

// ask puts a question to the host while the frame is certain to exist.
func ask[T any](c Call, what string, question func(handler.Host, *abi.CallFrame) (T, error)) (answer T, err error) {
	if err = c.lock(); err == nil {
		defer c.invocation.mu.Unlock()
		if c.stage == Instantiate {
			err = status.Errorf(status.FailedPrecondition, "there is no execution at the instantiate stage")
		} else {
			answer, err = question(c.invocation.host, c.invocation.frame)
		}
	}
	if err != nil {
		err = fmt.Errorf("xlaffi: get the %s: %w", what, err)
	}
	return answer, err
}
