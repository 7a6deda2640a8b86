package model

import (
	"time"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
)

// EventKind says what an [Event] is about.
type EventKind int

// The kinds of events. A later release may add more.
const (
	// WaitBegan is a call that cannot start at once, and has entered the queue.
	WaitBegan EventKind = iota + 1
	// WaitEnded is a call that has left the queue, to run or to fail.
	WaitEnded
	// HandlerEnded is one call of a Go handler or a callback by a program.
	HandlerEnded
	// RunEnded is one run of a program, for one call or for several that were joined.
	RunEnded
	// CallEnded is a call that returns, whether or not it ran.
	CallEnded
)

// Event is what the function given to [Observe] is told.
type Event struct {
	Kind EventKind
	// Entry is the entry point. It is empty if the call named none that exists, so it can label a metric.
	Entry string
	// Handler is the handler's name, for HandlerEnded.
	Handler string
	// Duration is how long the wait, the handler, the run or the call took.
	Duration time.Duration
	// Err is why the handler, the run or the call failed, or nil.
	Err error
	// Waiting is the length of the queue after WaitBegan or WaitEnded.
	Waiting int
	// Calls is how many calls a run served, for RunEnded. If the entry point has a batch axis, they filled Rows of the
	// program's Size rows.
	Calls, Rows, Size int
}

// Observe has fn told of each [Event], for metrics. It is called on many goroutines at once, at times while a device
// is held, so it must be quick. A panic in it is dropped.
func Observe(fn func(Event)) Option {
	return Option{func(c *config) error {
		if fn == nil {
			return invalidf("the option Observe has no function")
		}
		c.observers = append(c.observers, fn)
		return nil
	}}
}

// now saves a model with no observer the reading of the clock.
func (c *config) now() (t time.Time) {
	if c.observers != nil {
		t = time.Now()
	}
	return t
}

// ended reports an event that began at a time from now.
func (c *config) ended(start time.Time, e Event) {
	if c.observers != nil {
		e.Duration = time.Since(start)
		c.report(e)
	}
}

func (c *config) report(e Event) {
	for _, fn := range c.observers {
		_ = execution.Guard(func() error { // A panic would take down XLA's thread, or other callers' batch.
			fn(e)
			return nil
		})
	}
}

// observeHandlers returns the option that reports the handlers of an entry point's runs.
func (c *config) observeHandlers(entry string) pjrt.RunOption {
	if c.observers == nil {
		return pjrt.RunOption{}
	}
	o := &handlerObserver{c, entry}
	return execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
		s.AddObserver(o)
		return nil
	})
}

type handlerObserver struct {
	config *config
	entry  string
}

func (o *handlerObserver) Observe(target string, _ int, _ time.Time, elapsed time.Duration, err error) {
	o.config.report(Event{Kind: HandlerEnded, Entry: o.entry, Handler: target, Duration: elapsed, Err: err})
}
