package runner

import (
	"context"
	"runtime"
	"sync/atomic"
)

// neverCanceled is the flag of a context that cannot end.
var neverCanceled atomic.Int32

// watcher sets a flag when a context ends. It stays with a pooled job, since the next call mostly has the same
// context, and then costs a comparison.
type watcher struct {
	done <-chan struct{}
	flag *atomic.Int32
	stop func() bool
}

func (w *watcher) close() {
	if w.stop != nil {
		w.stop()
	}
}

// watch sets j.canceled to a flag that compiled code can poll.
func (j *Job) watch() {
	done := j.ctx.Done()
	if done == nil {
		j.canceled = &neverCanceled
		return
	}
	if j.watcher == nil {
		j.watcher = &watcher{}
		runtime.AddCleanup(j, (*watcher).close, j.watcher)
	}
	if w := j.watcher; w.done != done {
		w.close()
		flag := new(atomic.Int32) // The last context may still set the old one.
		*w = watcher{done, flag, context.AfterFunc(j.ctx, func() { flag.Store(1) })}
	}
	j.canceled = j.watcher.flag
	j.pins.Pin(j.canceled)
}
