package execution

import (
	"context"
	"errors"
	"slices"
	"time"
)

// MaxThreads bounds the runs of the whole process that are inside a plugin at once. Each blocks an OS thread
// there, and Go ends the process at 10,000 threads.
const MaxThreads = 512

var (
	threadQueue = NewQueue()
	threadClaim = []Claim{{NewLane(MaxThreads), Shared}}
)

// Ticket is one run's right to enter a plugin: a turn on its devices, and then one of the process's threads.
// After Leave it can serve another run.
type Ticket struct{ devices, thread place }

// Join gets in line for the lanes, which belong to q. It does not wait. Leave must follow.
func (t *Ticket) Join(q *Queue, claims []Claim) { t.devices.join(q, claims) }

// NoHome is the home of a run that all lanes suit alike.
const NoHome = -1

// patience is how long a run waits for its home, when all lanes are busy, before it settles for another. Without it,
// a busy server would move a session's state at nearly every call.
const patience = 100 * time.Millisecond

// ErrStopped is how [Ticket.Choose] says that its channel stop was closed.
var ErrStopped = errors.New("the wait was stopped")

// JoinAny gets in line for any one of the lanes, and reports whether it has one at once. It prefers home, or else the
// earliest. Leave must follow.
func (t *Ticket) JoinAny(q *Queue, claims []Claim, home int) bool {
	t.devices.joinAny(q, claims, max(home, 0), home != NoHome)
	return t.devices.admitted == nil
}

// Choose waits for a lane after JoinAny with the same claims and home, and returns its position. It gives up when ctx
// ends or stop is closed.
func (t *Ticket) Choose(ctx context.Context, stop <-chan struct{}, claims []Claim, home int) (int, error) {
	p := &t.devices
	if p.admitted != nil {
		if home != NoHome {
			timer := time.NewTimer(patience)
			select {
			case <-timer.C:
				p.widen(claims)
			case <-p.admitted:
			case <-ctx.Done():
			case <-stop:
			}
			timer.Stop()
		}
		if err := p.queue.AwaitOrStop(ctx, p.admitted, stop); err != nil {
			return 0, err
		}
	}
	return slices.Index(claims, p.claims[0]), nil
}

// Joined reports whether Join or JoinAny has been called.
func (t *Ticket) Joined() bool { return t.devices.queue != nil }

// Wait returns nil when the run may start, which is never after ctx has ended.
//
// A run that a handler waits for takes no thread of the limit. The waiting handlers might hold them all.
func (t *Ticket) Wait(ctx context.Context, lineage *Lineage) error {
	err := t.devices.await(ctx, t.devices.queue)
	if err == nil && lineage.caller == nil {
		t.thread.join(threadQueue, threadClaim)
		err = t.thread.await(ctx, t.devices.queue)
	}
	if err != nil {
		return err
	}
	return ctx.Err()
}

// Leave ends the run, or its wait.
func (t *Ticket) Leave() {
	t.thread.leave()
	t.devices.leave()
}

// LendTicket returns an option that makes a run use t, which has its device already. The run fails with refusal if an
// earlier option chose a device or donated.
func LendTicket[O option[L], L any](t *Ticket, refusal error) O {
	return O{func(_ *Settings, launch *L) error {
		if !any(launch).(interface{ UseTicket(*Ticket) bool }).UseTicket(t) {
			return refusal
		}
		return nil
	}}
}
