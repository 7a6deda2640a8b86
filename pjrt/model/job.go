package model

import (
	"context"
	"fmt"

	"github.com/xlacall/xlacall/pjrt"
)

// job is one run of a program, for one call or for a batch.
type job struct {
	version *version
	entry   *entry
	build   *build
	// inputs have the program's sizes.
	inputs Inputs
	// opts are the caller's options, and own follows them.
	opts []pjrt.RunOption
	own  pjrt.RunOption
	// These are for observers.
	calls, rows, size int
}

// runOn returns the results and then the new state.
func (j *job) runOn(ctx context.Context, t *turn, state []*pjrt.Buffer) (_ []*pjrt.Buffer, err error) {
	d, config := t.device, j.version.config
	t.args = append(t.args[:0], make([]*pjrt.Buffer, j.build.paramTokens)...) // A nil argument is a new token.
	t.args = append(append(t.args, d.weights...), state...)
	var uploaded []*pjrt.Buffer
	standing, start := d.takeStanding(), config.now()
	defer func() {
		discard(uploaded)
		d.returnStanding(standing)
		config.ended(start, Event{Kind: RunEnded, Entry: j.entry.Name, Err: err, Calls: j.calls, Rows: j.rows, Size: j.size})
	}()
	for i := range j.entry.Inputs {
		b, isNew, err := j.upload(d, standing, i)
		if err != nil {
			return nil, errInput(j.entry.Inputs[i].Name, err)
		}
		if isNew {
			uploaded = append(uploaded, b)
		}
		t.args = append(t.args, b)
	}
	t.opts = append(append(t.opts[:0], j.opts...), j.own, j.entry.observe, t.lend, d.choose, j.build.donate)
	buffers, err := j.build.exe.Run(ctx, t.args, t.opts...)
	if err != nil {
		return nil, err
	}
	discard(buffers[:j.build.resultTokens])
	return buffers[j.build.resultTokens:], nil
}

// fetch takes over the outcome of a run, and returns its results on the host.
func (e *entry) fetch(ctx context.Context, buffers []*pjrt.Buffer, err error) (Results, error) {
	if err != nil {
		return Results{}, err
	}
	defer discard(buffers)
	return download(ctx, e.resultNames, buffers)
}

// download ignores the end of ctx: the work is done, and a session's state has moved on.
func download(ctx context.Context, names []string, buffers []*pjrt.Buffer) (Results, error) {
	ctx = context.WithoutCancel(ctx)
	results := Results{names, make([]*pjrt.HostArray, len(buffers))}
	for i, b := range buffers {
		var err error
		if results.arrays[i], err = b.ToHost(ctx); err != nil {
			return Results{}, fmt.Errorf("%q: %w", names[i], err)
		}
	}
	return results, nil
}

// discard closes buffers whose contents are no longer needed, so that a failure to free one loses nothing.
func discard(buffers []*pjrt.Buffer) {
	for _, b := range buffers {
		_ = b.Close()
	}
}
