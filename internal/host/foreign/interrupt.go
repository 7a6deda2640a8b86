package foreign

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
)

// period lasts from one Resume to the next. All calls that start in it share its context.
type period struct {
	ctx    context.Context
	cancel context.CancelFunc
	record *execution.Record
	// interrupted repeats what ctx says, for a check that every call can afford.
	interrupted atomic.Bool
}

var (
	current  atomic.Pointer[period]
	periodMu sync.Mutex // orders Interrupt and Resume
)

func init() { current.Store(newPeriod()) }

func newPeriod() *period {
	ctx, cancel := context.WithCancel(context.Background())
	return &period{ctx: ctx, cancel: cancel, record: execution.NewSharedRecord(ctx, keeper)}
}

// Interrupt cancels the context of the running calls, and makes new calls fail until Resume.
func Interrupt() {
	periodMu.Lock()
	defer periodMu.Unlock()
	p := current.Load()
	first := !p.interrupted.Swap(true)
	if p.cancel(); first {
		execution.Alerts.Add(1)
	}
}

// Resume lets calls start again. Those that were interrupted stay so.
func Resume() {
	periodMu.Lock()
	defer periodMu.Unlock()
	if current.Load().interrupted.Load() {
		current.Store(newPeriod())
		execution.Alerts.Add(-1)
	}
}
