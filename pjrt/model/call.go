package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Inputs are the arrays of one call, by name. The call only reads them. For a [pjrt.Array], give its HostArray field.
type Inputs map[string]*pjrt.HostArray

// Results are the arrays that a call gave. They are in Go's memory, so there is nothing to close.
type Results struct {
	names  []string
	arrays []*pjrt.HostArray
}

// Names returns the names of the results, in the order of the export.
func (r Results) Names() []string { return slices.Clone(r.names) }

// Array returns the result of that name, in row-major order.
func (r Results) Array(name string) (*pjrt.HostArray, error) {
	i := slices.Index(r.names, name)
	if i < 0 {
		return nil, during("get result", "", errName("result", name, r.names))
	}
	return r.arrays[i], nil
}

// Result is [Results.Array] for a result whose element type is T.
func Result[T dtype.Element](r Results, name string) (pjrt.Array[T], error) {
	array, err := r.Array(name)
	if err != nil {
		return pjrt.Array[T]{}, err
	}
	typed, err := pjrt.ArrayAs[T](array)
	return typed, during("get result", name, err)
}

// Call runs an entry point that has no state, with the smallest program that fits the inputs. A name, type or size that
// is wrong is an InvalidArgument error that gives the right ones.
//
// It waits for a free device until ctx ends. From then on ctx and the options, such as user data and callbacks, are
// those of [pjrt.Executable.Run]. [pjrt.Donate] and [pjrt.OnDevice] are refused, since the model decides both.
func (m *Model) Call(ctx context.Context, entry string, inputs Inputs, opts ...pjrt.RunOption) (Results, error) {
	results, err := m.call(ctx, entry, inputs, opts, nil)
	return results, during("call", entry, err)
}

// call takes a session if the caller has one.
func (m *Model) call(ctx context.Context, name string, inputs Inputs, opts []pjrt.RunOption, s *Session) (Results, error) {
	e, err := m.lookUp(name)
	if err != nil {
		return Results{}, err
	}
	var stateSizes map[string]int
	switch {
	case ctx == nil:
		return Results{}, errNilContext
	case e.Stateful && s == nil:
		return Results{}, invalidf("the entry point is stateful: call it on a session from NewSession")
	case e.Stateful:
		stateSizes = s.sizes
	}
	if _, err := m.queue.Enter(); err != nil {
		return Results{}, err
	}
	extents, err := e.measure(inputs)
	if err != nil {
		return Results{}, err
	}
	p, err := e.choose(extents, stateSizes)
	if err != nil {
		return Results{}, err
	}
	padded := p.isPadded(extents)
	if padded {
		if inputs, err = p.pad(inputs); err != nil {
			return Results{}, err
		}
	}
	r := request{model: m, entry: e, build: m.startBuild(p), inputs: inputs, opts: opts}
	if err := r.build.wait(ctx, m.queue); err != nil {
		return Results{}, err
	}

	var buffers []*pjrt.Buffer
	if e.Stateful {
		buffers, err = s.run(ctx, r)
	} else {
		buffers, err = r.run(ctx)
	}
	if err != nil {
		return Results{}, err
	}
	results, err := download(ctx, e.resultNames, buffers)
	discard(buffers)
	for i := 0; padded && err == nil && i < len(e.Results); i++ {
		results.arrays[i], err = e.trim(results.arrays[i], e.Results[i], extents)
	}
	return results, err
}

func (r request) run(ctx context.Context) ([]*pjrt.Buffer, error) {
	t, err := r.awaitDevice(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer t.end()
	return r.runOn(ctx, t, nil)
}

// request is a call that is ready for a device.
type request struct {
	model  *Model
	entry  *entry
	build  *build
	inputs Inputs
	opts   []pjrt.RunOption
}

// runOn returns the results and then the new state.
func (r request) runOn(ctx context.Context, t *turn, state []*pjrt.Buffer) ([]*pjrt.Buffer, error) {
	d := t.device
	t.args = append(t.args[:0], make([]*pjrt.Buffer, r.build.paramTokens)...) // A nil argument is a new token.
	t.args = append(append(t.args, d.weights...), state...)
	var uploaded []*pjrt.Buffer
	standing := d.takeStanding()
	defer func() {
		discard(uploaded)
		d.returnStanding(standing)
	}()
	for i := range r.entry.Inputs {
		b, isNew, err := r.upload(d, standing, i)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", r.entry.Inputs[i].Name, err)
		}
		if isNew {
			uploaded = append(uploaded, b)
		}
		t.args = append(t.args, b)
	}
	t.opts = append(append(t.opts[:0], r.opts...), t.lend, d.choose, r.build.donate)
	buffers, err := r.build.exe.Run(ctx, t.args, t.opts...)
	if err != nil {
		return nil, err
	}
	discard(buffers[:r.build.resultTokens])
	return buffers[r.build.resultTokens:], nil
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
