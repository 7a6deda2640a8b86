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
	// Callbacks are the indices of its host callbacks from JAX, which no other entry point has. A folder whose manifest
	// does not list them has none here, and numbers each program's callbacks from 0.
	Callbacks []uint64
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
	if m == nil || m.manifest == nil {
		return nil
	}
	return m.manifest.EntryNames()
}

// Describe returns what an entry point takes and gives.
func (m *Model) Describe(entry string) (EntryInfo, error) {
	e, err := m.lookUp(entry)
	if err != nil {
		return EntryInfo{}, during("describe", "", err)
	}
	return EntryInfo{
		Name: e.Name, Stateful: e.Stateful, Inputs: describeArrays(e.Inputs), Results: describeArrays(e.Results),
		Sizes: e.Sizes(), Targets: slices.Clone(e.Targets), Callbacks: slices.Clone(e.Callbacks),
	}, nil
}

func (m *Model) lookUp(name string) (*entry, error) {
	if err := m.checkOpen(); err != nil {
		return nil, err
	}
	e, ok := m.entries[name]
	if !ok {
		return nil, errName("entry point", name, m.Entries())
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
