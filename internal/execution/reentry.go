package execution

import (
	"context"
	"sync"
	"time"

	"github.com/xlacall/xlacall/internal/status"
)

// Lineage is the client that runs a handler, and the clients whose handlers wait for that one. It never changes.
type Lineage struct {
	queue  *Queue
	caller *Lineage
}

func (l *Lineage) includes(q *Queue) bool {
	for ; l != nil; l = l.caller {
		if l.queue == q {
			return true
		}
	}
	return false
}

// Role says that a goroutine is running a handler, and who waits for that.
type Role struct {
	lineage *Lineage
	label   label
	target  string
}

func (r *Role) refusal() error {
	return status.Errorf(status.FailedPrecondition,
		"called from handler %q, which this client is waiting for, so it could deadlock; "+
			"use a second client for work that a handler starts", r.target)
}

// worker is a goroutine that has run a handler. The runtime never frees a goroutine's record but uses it again,
// so there are no more workers than there have been goroutines at one time.
type worker struct {
	id   *byte
	role goroutineLocal[Role]
}

var workers sync.Map // a goroutine's ID to its *worker

func workerOf(id *byte) *worker {
	w, ok := workers.Load(id)
	if !ok {
		w, _ = workers.LoadOrStore(id, &worker{id: id})
	}
	return w.(*worker)
}

// CurrentRole returns the calling goroutine's role, for goroutines that help it. Outside a handler it has only labels.
func CurrentRole() (r Role) {
	if role := currentRole(); role != nil {
		r = *role
	}
	r.label = currentLabel()
	return r
}

// Assist runs fn in that role and with its profiler labels, on a goroutine that has none and that the handler waits for.
func (r *Role) Assist(fn func()) {
	setLabel(r.label)
	defer setLabel(nil)
	if r.lineage != nil {
		id, _ := goroutineState()
		w := workerOf(id)
		w.role.Store(r)
		defer w.role.Store(nil)
	}
	fn()
}

func currentRole() *Role {
	id, _ := goroutineState()
	if w, ok := workers.Load(id); ok {
		return w.(*worker).role.Load()
	}
	return nil
}

// Enter precedes all work that needs the client's threads or a turn on its devices. It refuses a handler that the
// client is waiting for, since the work could wait behind that handler for ever. Otherwise it returns the lineage of
// the handlers that wait for the work, which is nil if there are none.
func (q *Queue) Enter() (callers *Lineage, err error) {
	switch role := currentRole(); {
	case role == nil:
		return nil, nil
	case role.lineage.includes(q):
		return nil, role.refusal()
	default:
		return role.lineage, nil
	}
}

// Lineage returns the lineage of a run on this client that callers wait for.
func (q *Queue) Lineage(callers *Lineage) *Lineage {
	if callers == nil {
		return &q.root
	}
	return &Lineage{q, callers}
}

// A handler may also wait for a goroutine that it has started. Only a profiler label passes to such a goroutine,
// and the label must belong to one call, or a pool that was started long ago would be blamed on the present call.
// A new label takes allocations, so only the first call of a scope is watched, and the call after a refusal.

// watchedCall is a call that is under way and has a label of its own.
type watchedCall struct {
	Role
	scope *Scope
}

var watchedCalls sync.Map // label to *watchedCall

// handlerGrace is how long a watched call may hold up a goroutine that it started, if nothing else would end the wait.
const handlerGrace = time.Second

func (s *Scope) watch(record *Record) {
	s.trusted.Store(true)
	s.watched, s.role.label = true, newLabel(record.ctx, s.Target)
	watchedCalls.Store(s.role.label, &watchedCall{s.role, s})
}

func (s *Scope) unwatch() {
	s.watched = false
	watchedCalls.Delete(s.role.label)
}

// Await waits until done is ready or ctx ends. done stands for work of this client.
func (q *Queue) Await(ctx context.Context, done <-chan struct{}) error {
	return q.AwaitOrStop(ctx, done, nil)
}

// AwaitOrStop is [Queue.Await] that also gives up, with [ErrStopped], when stop is closed.
func (q *Queue) AwaitOrStop(ctx context.Context, done, stop <-chan struct{}) error {
	var grace <-chan time.Time
	if ctx.Done() == nil && q.startedByCall() != nil {
		grace = time.After(handlerGrace)
	}
	for {
		select {
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-stop:
			return ErrStopped
		case <-grace:
			if call := q.startedByCall(); call != nil {
				call.scope.trusted.Store(false)
				return call.refusal()
			}
		}
	}
}

// startedByCall returns the watched call that started the calling goroutine, if this client is waiting for that call.
func (q *Queue) startedByCall() *watchedCall {
	if found, ok := watchedCalls.Load(currentLabel()); ok && found.(*watchedCall).lineage.includes(q) {
		return found.(*watchedCall)
	}
	return nil
}
