package execution

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/handle"
)

// Record is what handlers see of one execution or compilation. Its maker sets the exported fields before any
// handler gets it. After that they never change, and the record is never used again, so a goroutine that outlives
// its handler may go on reading it.
type Record struct {
	ctx     context.Context
	failure atomic.Pointer[error]

	// Lineage is the clients that wait for the handlers. It is nil if none does, as under JAX.
	Lineage *Lineage
	// Ticket, if not nil, learns from the first call of a handler that the run has started.
	Ticket *Ticket
	// DeferErrors hides a handler's error from XLA. A replica that stops early leaves the others in a
	// collective, and XLA then aborts the process.
	DeferErrors bool

	cancelable bool
	labelled   bool // ctx has profiler labels
	shared     bool

	Settings

	mu     sync.Mutex
	states []io.Closer
	labels map[string]label
}

// Settings is what run options set for handlers.
type Settings struct {
	Values   []Value
	Observer Observer
	// LaunchID is what handlers get as their run ID, unless it is zero.
	LaunchID int32
	// Rows is nil unless the run is of a model's entry point with a batch axis.
	Rows *Rows

	ends []func()
}

// NewRecord returns a record with that context and user data.
func NewRecord(ctx context.Context, values ...Value) *Record {
	return &Record{ctx: ctx, cancelable: ctx.Done() != nil, labelled: hasLabels(ctx), Settings: Settings{Values: values}}
}

// NewSharedRecord is [NewRecord] for calls of many executions. It keeps neither errors nor states.
func NewSharedRecord(ctx context.Context, values ...Value) *Record {
	r := NewRecord(ctx, values...)
	r.shared = true
	return r
}

// Context returns the record's context. A nil Record has the background one.
func (r *Record) Context() context.Context {
	if r == nil {
		return context.Background()
	}
	return r.ctx
}

// Routine reports that Admit has nothing to do. Unlike Admit, it is small enough to be inlined.
func (r *Record) Routine() bool {
	return !r.cancelable && r.failure.Load() == nil && (r.Ticket == nil || !r.Ticket.devices.launching.Load())
}

// Admit is called before a handler starts, and returns the reason why it must not: the error of the context, or
// else that of an earlier handler.
func (r *Record) Admit() error {
	if t := r.Ticket; t != nil && t.devices.launching.Load() {
		t.devices.started()
	}
	if r.cancelable {
		if err := r.ctx.Err(); err != nil {
			return err
		}
	}
	return r.Failure()
}

// Fail keeps the first error of a handler, since only its text survives the way through XLA.
func (r *Record) Fail(err error) {
	if !r.shared {
		r.failure.CompareAndSwap(nil, new(err))
	}
}

// Failure returns the error that Fail kept.
func (r *Record) Failure() error {
	if p := r.failure.Load(); p != nil {
		return *p
	}
	return nil
}

// AddState notes a call site's state during compilation. XLA may drop its last reference later and on
// a thread of its own, so the executable closes these itself and can report their errors.
func (r *Record) AddState(state io.Closer) {
	if r.shared {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states = append(r.states, state)
}

// States returns what AddState noted.
func (r *Record) States() []io.Closer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states
}

// labelFor gives a handler the profiler labels of the run's context, so that its samples count for the caller.
func (r *Record) labelFor(target string) label {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.labels == nil {
		r.labels = map[string]label{}
	}
	if r.labels[target] == nil {
		r.labels[target] = newLabel(r.ctx, target)
	}
	return r.labels[target]
}

// Slot is the name by which C knows one record after another, so that an execute context can be used again.
type Slot handle.ID

var slots handle.Table[Record]

// NewSlot returns an empty slot, which lasts until Free.
func NewSlot() Slot { return Slot(slots.Add(nil)) }

// Slots counts the slots that are not freed, for leak checks.
func Slots() int { return slots.Len() }

// Publish puts a record, or nil, in the slot.
func (s Slot) Publish(r *Record) { slots.Set(handle.ID(s), r) }

// Record returns what was published. The zero Slot has nil.
func (s Slot) Record() *Record { return slots.Get(handle.ID(s)) }

// Free ends the slot's life.
func (s Slot) Free() { slots.Free(handle.ID(s)) }
