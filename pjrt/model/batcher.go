package model

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
)

// batcher gathers the concurrent calls of one entry point into batches.
type batcher struct {
	// disabled is set once a handler has shown that it cannot tell the calls of a batch apart.
	disabled atomic.Bool

	mu sync.Mutex
	// busy counts the runs that have a device or are in line for one.
	busy int
	// open are the batches that have no device yet, and so still take calls.
	open []*batch
}

// batch is calls that will share a run. A goroutine of its own makes that run, so that any caller may leave.
type batch struct {
	// programs differ only in the size of the batch, and have the smallest first.
	programs []*program
	members  []*member
	rows     int
	// due has a value when waiting for more calls is of no more use.
	due chan struct{}
	// ctx ends when no member is left.
	ctx    context.Context
	cancel context.CancelFunc
	// sealed ends all coming and going. The batch then has its program.
	sealed  bool
	program *program
	build   *build
}

// member is a call in a batch.
type member struct {
	*request
	execution.Request
	ctx context.Context
	// The batch sets the outcome, and then closes done. The results are those of the whole batch.
	done    chan struct{}
	results Results
	err     error
}

// runJoined runs the call at once if the entry point is idle, and else in a batch.
func (r *request) runJoined(ctx context.Context) (Results, error) {
	b := r.entry.batcher
	if b.beginIfIdle() {
		if t := r.version.tryDevice(r.build.claims); t != nil {
			defer b.end()
			return r.runAloneOn(ctx, t)
		}
		b.end()
	}
	inputs, err := rowMajor(r.inputs)
	if err == nil {
		r.inputs, err = inputs, r.beginWait()
	}
	if err != nil {
		return Results{}, err
	}
	m := &member{request: r, ctx: ctx, done: make(chan struct{})}
	joined := b.join(m)
	if err := r.version.queue.Await(ctx, m.done); err != nil && b.withdraw(joined, m) {
		return Results{}, err
	}
	// As with Run, a call that has started waits for the end, so that none of its callbacks outlives it.
	switch <-m.done; {
	case m.err == errRunAlone: //nolint:errorlint // It is never wrapped.
		return r.runAlone(ctx)
	case m.err != nil:
		return Results{}, m.err
	}
	return r.split(m.results, m.Start)
}

func (b *batcher) beginIfIdle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.busy > 0 || len(b.open) > 0 {
		return false
	}
	b.busy++
	return true
}

func (b *batcher) begin() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.busy++
}

func (b *batcher) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.busy--; b.busy == 0 {
		for _, open := range b.open {
			open.hurry()
		}
	}
}

// join adds the call to the oldest batch that takes it, or to a new one.
func (b *batcher) join(m *member) (joined *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if i := slices.IndexFunc(b.open, func(open *batch) bool { return open.takes(m) }); i >= 0 {
		joined = b.open[i]
	} else {
		joined = &batch{programs: m.program.family, due: make(chan struct{}, 1)}
		joined.ctx, joined.cancel = context.WithCancel(context.Background())
		b.open = append(b.open, joined)
		go b.serve(joined, m.version, m.build.claims)
	}
	joined.members, joined.rows = append(joined.members, m), joined.rows+m.rows()
	if joined.room() == 0 || b.busy == 0 {
		joined.hurry()
	}
	return joined
}

// withdraw reports whether the call has left its batch, which it can until that has a device.
func (b *batcher) withdraw(joined *batch, m *member) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if joined.sealed {
		return false
	}
	joined.members, joined.rows = without(joined.members, m), joined.rows-m.rows()
	if len(joined.members) == 0 {
		b.open = without(b.open, joined)
		joined.cancel()
	}
	return true
}

// awaitStart seals the batch, once it has both a device and its program.
func (b *batcher) awaitStart(joined *batch, v *version, claims []execution.Claim) (*turn, error) {
	claims = execution.ForAnySize(claims) // The batch may yet grow.
	for {
		t, err := v.awaitDevice(joined.ctx, claims, nil, nil)
		if err != nil {
			return nil, err
		}
		if b.sealIfBuilt(joined, v) {
			return t, nil
		}
		t.end() // Nobody should wait for a device that only waits for the compiler.
		if err := joined.build.wait(joined.ctx, v.queue); err != nil {
			return nil, err
		}
	}
}

func (b *batcher) sealIfBuilt(joined *batch, v *version) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	joined.program = joined.programs[slices.IndexFunc(joined.programs, func(p *program) bool { return p.batchSize() >= joined.rows })]
	if joined.build = v.startBuild(joined.program); joined.build.isDone() && joined.build.err == nil {
		joined.sealed, b.open = true, without(b.open, joined)
	}
	return joined.sealed
}

func (b *batcher) seal(joined *batch) {
	b.mu.Lock()
	defer b.mu.Unlock()
	joined.sealed, b.open = true, without(b.open, joined)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// serve waits a moment for more calls, and then for a device, during which more may come too.
func (b *batcher) serve(joined *batch, v *version, claims []execution.Claim) {
	defer joined.cancel()
	timer := time.NewTimer(v.config.batchWait)
	select {
	case <-timer.C:
	case <-joined.due:
	case <-joined.ctx.Done():
	case <-v.life.Done():
	}
	timer.Stop()
	b.begin()
	if t, err := b.awaitStart(joined, v, claims); err == nil {
		joined.run(v, t)
	} else {
		b.seal(joined)
		for _, m := range joined.members {
			m.err = errRunAlone // Each finds the closed model for itself, or does without the program that does not compile.
		}
	}
	b.end() // Before the callers go on, so that the next call of a lone caller finds the entry point idle.
	for _, m := range joined.members {
		close(m.done)
	}
}

func (b *batch) hurry() {
	select {
	case b.due <- struct{}{}:
	default:
	}
}

func (b *batch) room() int { return b.programs[len(b.programs)-1].batchSize() - b.rows }

// takes reports whether the call fits. It must need the same sizes along the other axes, so that a short input never
// pays for a long one, and agree on the inputs that have no rows.
func (b *batch) takes(m *member) bool {
	if m.rows() > b.room() || m.program.family[0] != b.programs[0] {
		return false
	}
	for _, a := range m.entry.Inputs {
		mine, theirs := m.inputs[a.Name], b.members[0].inputs[a.Name]
		if a.Position(m.entry.Batch) < 0 && (!slices.Equal(mine.Dims(), theirs.Dims()) || !bytes.Equal(mine.Bytes(), theirs.Bytes())) {
			return false
		}
	}
	return true
}

func rowMajor(inputs Inputs) (Inputs, error) {
	dense := make(Inputs, len(inputs))
	for name, array := range inputs {
		var err error
		if dense[name], err = array.RowMajor(); err != nil {
			return nil, errInput(name, err)
		}
	}
	return dense, nil
}

// errRunAlone tells a member that its batch did nothing for it.
var errRunAlone = pjrt.Errorf(pjrt.Aborted, "the call needs a run of its own")
