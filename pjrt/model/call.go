package model

import (
	"context"
	"slices"
	"time"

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
//
// If the entry point was exported with a batch axis, the call may share a run with others: see the package's comment.
func (m *Model) Call(ctx context.Context, entry string, inputs Inputs, opts ...pjrt.RunOption) (Results, error) {
	v, err := m.admit()
	if err != nil {
		return Results{}, v.refuse(entry, err)
	}
	defer v.release()
	return v.call(ctx, entry, inputs, opts, nil)
}

// call takes a session if the caller has one.
func (v *version) call(ctx context.Context, entry string, inputs Inputs, opts []pjrt.RunOption, s *Session) (Results, error) {
	start, r := v.config.now(), &request{version: v, inputs: inputs, opts: opts}
	results, err := r.serve(ctx, entry, s)
	r.endWait()
	return results, v.endCall(entry, start, err)
}

// refuse ends a call that was not admitted. v may be nil.
func (v *version) refuse(entry string, err error) error {
	if v == nil {
		return during("call", entry, err)
	}
	return v.endCall(entry, v.config.now(), err)
}

func (v *version) endCall(entry string, start time.Time, err error) error {
	if err = during("call", entry, err); v.config.observers != nil {
		if v.entries[entry] == nil {
			entry = ""
		}
		v.config.ended(start, Event{Kind: CallEnded, Entry: entry, Err: err})
	}
	return err
}
