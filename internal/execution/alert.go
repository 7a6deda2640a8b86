package execution

import (
	"context"
	"sync/atomic"
)

// Alerts counts the reasons why every call of a handler must enter Go: a run that is traced or canceled, or an
// interruption. C reads it before it takes a shortcut, which is cheaper than finding the call's own run.
var Alerts atomic.Int32

// ShortcutsExist says that the process has a handler whose calls may stay in C.
var ShortcutsExist atomic.Bool

// Alert is a run's part in [Alerts].
type Alert struct {
	raised bool
	stop   func() bool
}

// Alert raises an alert for as long as the run needs one, until End.
func (r *Record) Alert() Alert {
	switch {
	case !ShortcutsExist.Load():
	case r.Observer != nil:
		Alerts.Add(1)
		return Alert{raised: true}
	case r.cancelable:
		return Alert{stop: context.AfterFunc(r.ctx, func() { Alerts.Add(1) })}
	}
	return Alert{}
}

// End withdraws the alert. It may come just before the context's function has run, which only delays another alert.
func (a Alert) End() {
	if a.raised || a.stop != nil && !a.stop() {
		Alerts.Add(-1)
	}
}
