package model

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/pjrt"
)

// run gives each member of a sealed batch its outcome, and ends the turn.
func (b *batch) run(v *version, t *turn) {
	switch len(b.members) {
	case 0:
		t.end()
		return
	case 1:
		m := b.members[0]
		m.results, m.err = m.execute(m.ctx, t)
		return
	}
	defer b.followMembers()()
	rows := &execution.Rows{Size: b.program.batchSize()}
	for _, m := range b.members {
		m.endWait()
		if n := len(rows.Requests); n > 0 {
			m.Start = rows.Requests[n-1].End
		}
		m.End, m.Record = m.Start+m.rows(), execution.NewRecord(m.ctx)
		rows.Requests = append(rows.Requests, &m.Request)
	}
	results, err := b.execute(v, t, rows)
	if errors.Is(err, execution.ErrUnshared) {
		b.program.entry.batcher.disabled.Store(true)
	}
	for _, m := range b.members {
		m.results, m.err = results, m.outcome(err)
	}
}

// followMembers ends the batch's context when those of all its members have ended.
func (b *batch) followMembers() (stop func()) {
	var gone atomic.Int64
	var stops []func() bool
	for _, m := range b.members {
		stops = append(stops, context.AfterFunc(m.ctx, func() {
			if gone.Add(1) == int64(len(b.members)) {
				b.cancel()
			}
		}))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (b *batch) execute(v *version, t *turn, rows *execution.Rows) (Results, error) {
	p := b.program
	inputs, err := b.joinInputs(p)
	if err != nil {
		t.end()
		return Results{}, err
	}
	// The option runs after the executable's defaults, on which each member's own options build.
	join := execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
		for _, m := range b.members {
			if err := m.configure(s); err != nil {
				m.Record.Fail(err)
			}
		}
		return s.Join(rows)
	})
	j := job{version: v, entry: p.entry, build: b.build, inputs: inputs, own: join, calls: len(b.members), rows: b.rows, size: rows.Size}
	buffers, err := j.runOn(b.ctx, t, nil)
	t.end()
	return p.entry.fetch(b.ctx, buffers, err)
}

func (m *member) configure(run *execution.Settings) error {
	if err := m.ctx.Err(); err != nil {
		return err
	}
	joinable, err := execution.ApplyToRequest(m.opts, run, &m.Record.Settings)
	switch {
	case err != nil:
		return err
	case !joinable:
		return errRunAlone
	}
	return m.entry.checkCallbacks(&m.Record.Settings)
}

// outcome returns the member's error, given that of the whole run, which may be any member's fault.
func (m *member) outcome(runErr error) error {
	switch own := m.Record.Failure(); {
	case own != nil || runErr == nil:
		return own
	case m.ctx.Err() != nil:
		return m.ctx.Err()
	case m.Affected.Load():
		return pjrt.Errorf(pjrt.Aborted, "the batch that the call had joined failed after side effects for its rows, so it was not run again; "+
			"a handler fails a single call from within Call.EachRow. The cause was: %s", runErr.Error())
	}
	return errRunAlone
}

// joinInputs returns inputs at the program's sizes, with the members' rows one after another.
func (b *batch) joinInputs(p *program) (Inputs, error) {
	joined := make(Inputs, len(p.entry.Inputs))
	for _, want := range p.entry.Inputs {
		whole, err := filled(want, p.Sizes)
		if err != nil {
			return nil, errInput(want.Name, err)
		}
		strides, members, step := whole.ByteStrides(), b.members[:1], 0
		if d := want.Position(p.entry.Batch); d >= 0 {
			members, step = b.members, strides[d]
		}
		for _, m := range members {
			if own := m.inputs[want.Name]; own.Len() > 0 {
				hostmem.Paste(whole.Bytes()[m.Start*step:], strides, own.Bytes(), own.Dims())
			}
		}
		joined[want.Name] = whole
	}
	return joined, nil
}

// split returns a copy of the call's rows of the results, so that it neither sees nor keeps those of the others.
func (r *request) split(whole Results, start int) (Results, error) {
	results := Results{whole.names, make([]*pjrt.HostArray, len(whole.arrays))}
	for i, array := range whole.arrays {
		view, err := r.entry.cut(array, r.entry.Results[i], r.extents, start)
		if err == nil {
			results.arrays[i], err = view.Clone()
		}
		if err != nil {
			return Results{}, err
		}
	}
	return results, nil
}
