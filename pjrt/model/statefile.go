package model

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/model/safetensors"
	"github.com/xlacall/xlacall/pjrt"
)

// readFirstState returns the first values that the state file gives. Each of its tensors is used, or is an error.
func readFirstState(ctx context.Context, m *manifest.Manifest, folder fs.FS) (map[string]*pjrt.HostArray, error) {
	if m.StateFile == "" {
		return nil, nil
	}
	stored, err := storedState(m, folder)
	if err != nil {
		return nil, err
	}
	tensors, err := safetensors.Load(ctx, folder, m.StateFile, wants(stored))
	if err != nil {
		return nil, err
	}
	defer tensors.Release()
	first := map[string]*pjrt.HostArray{}
	for _, a := range stored {
		view, err := pjrt.HostArrayOf(a.Type, tensors.Data[a.Name], a.Dims(nil)...)
		if err == nil {
			first[a.Name], err = view.Clone()
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", a.Name, err)
		}
	}
	return first, nil
}

// storedState returns the parts of the state that the file has, or must have for want of a fill value.
func storedState(m *manifest.Manifest, folder fs.FS) (stored []manifest.Array, err error) {
	present, err := safetensors.Names(folder, m.StateFile)
	if err != nil {
		return nil, err
	}
	names := manifest.Names(m.State)
	for _, name := range present {
		if !slices.Contains(names, name) {
			return nil, invalidf("%s has the tensor %.100q, which is no part of the state; the names are %q", m.StateFile, name, names)
		}
	}
	for _, a := range m.State {
		if len(a.Fill) > 0 && !slices.Contains(present, a.Name) {
			continue
		}
		if len(manifest.Axes([]manifest.Array{a})) > 0 {
			return nil, invalidf("%s has the tensor %q, and that part of the state is %v, whose size differs between sessions: export it as an array", m.StateFile, a.Name, a)
		}
		stored = append(stored, a)
	}
	return stored, nil
}
