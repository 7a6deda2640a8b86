package model

import (
	"context"
	"time"

	"github.com/xlacall/xlacall/pjrt"
)

// ErrQueueFull refuses a call that would wait behind as many as [MaxWaiting] allows. Its code is
// [pjrt.ResourceExhausted]. Nothing has run, and a session's state is as it was.
var ErrQueueFull = pjrt.Errorf(pjrt.ResourceExhausted, "the model's queue is full")

// wait is a call's place among those that wait: for a compilation, for its session, for other calls or for a device.
type wait struct {
	waiting bool
	// admitted says that the call has had a place, and so is never refused one.
	admitted bool
	since    time.Time
}

// beginWait counts the call as waiting, unless it is already.
func (r *request) beginWait() error {
	v := r.version
	for !r.waiting {
		n := v.waiting.Load()
		if n >= v.config.maxWaiting && !r.admitted {
			return ErrQueueFull
		}
		if v.waiting.CompareAndSwap(n, n+1) {
			r.wait = wait{waiting: true, admitted: true, since: v.config.now()}
			v.config.report(Event{Kind: WaitBegan, Entry: r.entry.Name, Waiting: int(n + 1)})
		}
	}
	return nil
}

func (r *request) endWait() {
	if v := r.version; r.waiting {
		r.waiting = false
		v.config.ended(r.since, Event{Kind: WaitEnded, Entry: r.entry.Name, Waiting: int(v.waiting.Add(-1))})
	}
}

// awaitBuild waits until the call's program is compiled.
func (r *request) awaitBuild(ctx context.Context) error {
	if r.build = r.version.startBuild(r.program); !r.build.isDone() {
		if err := r.beginWait(); err != nil {
			return err
		}
	}
	return r.build.wait(ctx, r.version.queue)
}
