package model

import (
	"slices"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// EntryInfo describes an entry point.
type EntryInfo struct {
	Name string
	// Stateful says that it must be called through a [Session].
	Stateful        bool
	Inputs, Results []ArrayInfo
	// Sizes has the exported sizes of each named axis, in rising order.
	Sizes map[string][]int
	// Targets are the sorted names of the handlers that it calls.
	Targets []string
	// Callbacks are the indices of its unnamed host callbacks from JAX, which no other entry point has. A folder whose
	// manifest does not list them has none here, and numbers each program's callbacks from 0.
	Callbacks []uint64
	// CallbackNames are the sorted names of the callbacks that each call must bind.
	CallbackNames []string
	// Batch is the axis along which concurrent calls may be joined, or empty.
	Batch string
}

// ArrayInfo describes an input or a result.
type ArrayInfo struct {
	Name string
	Type dtype.Type
	// Dims has -1 for each dimension whose size is not fixed.
	Dims []int
	// Axes has the name of each dimension, or "" for one that has none.
	Axes []string
}

// Entries returns the names of the entry points.
func (m *Model) Entries() []string {
	if v := m.current(); v != nil {
		return v.manifest.EntryNames()
	}
	return nil
}

// Describe returns what an entry point takes and gives.
func (m *Model) Describe(entry string) (EntryInfo, error) {
	v := m.current()
	for v.checkOpen() != nil && v != m.current() { // It was swapped out a moment ago.
		v = m.current()
	}
	e, err := v.lookUp(entry)
	if err != nil {
		return EntryInfo{}, during("describe", "", err)
	}
	return EntryInfo{
		Name: e.Name, Stateful: e.Stateful, Inputs: describeArrays(e.Inputs), Results: describeArrays(e.Results),
		Sizes: e.Sizes(), Targets: slices.Clone(e.Targets), Callbacks: slices.Clone(e.Callbacks),
		CallbackNames: append([]string(nil), e.CallbackNames...), Batch: e.Batch,
	}, nil
}

func (v *version) lookUp(name string) (*entry, error) {
	if err := v.checkOpen(); err != nil {
		return nil, err
	}
	e, ok := v.entries[name]
	if !ok {
		return nil, errName("entry point", name, v.manifest.EntryNames())
	}
	return e, nil
}

func describeArrays(arrays []manifest.Array) []ArrayInfo {
	infos := make([]ArrayInfo, len(arrays))
	for i, a := range arrays {
		infos[i] = ArrayInfo{Name: a.Name, Type: a.Type}
		for _, d := range a.Shape {
			infos[i].Dims, infos[i].Axes = append(infos[i].Dims, d.Size), append(infos[i].Axes, d.Axis)
		}
	}
	return infos
}
