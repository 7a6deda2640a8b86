package model

import (
	"context"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
)

// request is one call, on its way from its inputs to its results.
type request struct {
	version *version
	entry   *entry
	// inputs are not padded.
	inputs  Inputs
	extents []int
	opts    []pjrt.RunOption
	// program is the one that it needs alone.
	program *program
	build   *build
	wait
}

func (r *request) serve(ctx context.Context, name string, s *Session) (_ Results, err error) {
	if r.entry, err = r.version.lookUp(name); err != nil {
		return Results{}, err
	}
	e := r.entry
	var stateSizes map[string]int
	switch {
	case ctx == nil:
		return Results{}, errNilContext
	case e.Stateful && s == nil:
		return Results{}, invalidf("the entry point is stateful: call it on a session from NewSession")
	case e.Stateful:
		stateSizes = s.sizes
	}
	callers, err := r.version.queue.Enter()
	if err == nil {
		r.extents, err = e.measure(r.inputs)
	}
	if err == nil {
		r.program, err = e.choose(r.extents, stateSizes)
	}
	if err == nil {
		err = r.awaitBuild(ctx)
	}
	if err != nil {
		return Results{}, err
	}
	if !e.used.Load() {
		e.used.Store(true)
	}
	switch {
	case e.Stateful:
		buffers, err := s.run(ctx, r)
		return r.trim(e.fetch(ctx, buffers, err))
	// A handler's call stays on the handler's goroutine, by which a deadlock is recognised.
	case e.batcher != nil && !e.batcher.disabled.Load() && callers == nil && r.rows() > 0:
		return r.runJoined(ctx)
	}
	return r.runAlone(ctx)
}

// rows returns the call's extent along the batch axis.
func (r *request) rows() int { return r.extents[r.entry.batchAxis] }

func (r *request) runAlone(ctx context.Context) (Results, error) {
	t, err := r.version.awaitDevice(ctx, r.build.claims, nil, r)
	if err != nil {
		return Results{}, err
	}
	return r.runAloneOn(ctx, t)
}

// runAloneOn ends the turn.
func (r *request) runAloneOn(ctx context.Context, t *turn) (Results, error) {
	return r.trim(r.execute(ctx, t))
}

// execute ends the turn, and returns results that are not trimmed.
func (r *request) execute(ctx context.Context, t *turn) (Results, error) {
	buffers, err := r.runOn(ctx, t, nil)
	t.end()
	return r.entry.fetch(ctx, buffers, err)
}

// runOn returns the results and then the new state.
func (r *request) runOn(ctx context.Context, t *turn, state []*pjrt.Buffer) (_ []*pjrt.Buffer, err error) {
	r.endWait()
	j := job{version: r.version, entry: r.entry, build: r.build, inputs: r.inputs, opts: r.opts, own: r.entry.needCallbacks, calls: 1}
	if r.program.isPadded(r.extents) {
		if j.inputs, err = r.program.pad(r.inputs); err != nil {
			return nil, err
		}
	}
	if e := r.entry; e.batchAxis >= 0 {
		// Handlers and callbacks see the same rows as in a batch.
		j.rows, j.size = r.rows(), r.program.batchSize()
		rows := &execution.Rows{Size: j.size, Requests: []*execution.Request{{End: j.rows}}}
		j.own = execution.NewOption[pjrt.RunOption](func(s *execution.Settings) error {
			s.Rows = rows
			return e.checkCallbacks(s)
		})
	}
	return j.runOn(ctx, t, state)
}

// trim cuts the padding off the results of a run that the call had to itself.
func (r *request) trim(results Results, err error) (Results, error) {
	if err != nil || !r.program.isPadded(r.extents) {
		return results, err
	}
	for i, array := range results.arrays {
		if array, err = r.entry.cut(array, r.entry.Results[i], r.extents, 0); err == nil {
			results.arrays[i], err = array.RowMajor()
		}
		if err != nil {
			return Results{}, err
		}
	}
	return results, nil
}
