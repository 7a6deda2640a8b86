package model

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/atomicfile"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/model/sessionfile"
	"github.com/xlacall/xlacall/pjrt"
)

// Save writes the state, once the calls before it have ended, for [Model.RestoreSession] in any process. The session
// stays open. A model's first Save or RestoreSession also reads all of its weights, to take their digest.
func (s *Session) Save(ctx context.Context, w io.Writer) error {
	return during("save session", "", s.save(ctx, w))
}

// SaveFile is [Session.Save] to a file, which it replaces whole or not at all.
func (s *Session) SaveFile(ctx context.Context, path string) error {
	return during("save session", path, atomicfile.Write(path, func(w io.Writer) error { return s.save(ctx, w) }))
}

func (s *Session) save(ctx context.Context, w io.Writer) error {
	if w == nil {
		return invalidf("the writer is nil")
	}
	state, err := s.copyState(ctx)
	if err != nil {
		return err
	}
	header := sessionfile.Header{Sizes: s.sizes, Arrays: s.version.describeState(s.sizes)}
	if header.Model, err = s.version.digest(ctx); err != nil {
		return err
	}
	arrays := make([][]byte, len(state.arrays))
	for i, a := range state.arrays {
		arrays[i] = a.Bytes()
	}
	return sessionfile.Write(w, header, arrays)
}

func (v *version) describeState(sizes map[string]int) (arrays []sessionfile.Array) {
	for _, a := range v.manifest.State {
		arrays = append(arrays, sessionfile.Array{Name: a.Name, Type: a.Type.String(), Shape: a.Dims(sizes)})
	}
	return arrays
}

// RestoreOption is an option of [Model.RestoreSession].
type RestoreOption struct{ anyVersion bool }

// FromAnyVersion restores a session that a model with other weights or programs saved, if its state has the same names
// and shapes. You answer for it that the state means the same to both: a KV cache of other weights does not.
func FromAnyVersion() RestoreOption { return RestoreOption{anyVersion: true} }

// RestoreSession returns a session with the state that [Session.Save] wrote, and reads no further. Damage is a DataLoss
// error. A session of a model with other weights or stateful programs is a FailedPrecondition error: see [FromAnyVersion].
func (m *Model) RestoreSession(ctx context.Context, r io.Reader, opts ...RestoreOption) (*Session, error) {
	s, err := m.openSession(func(v *version) (map[string]int, map[string]*pjrt.HostArray, error) {
		return v.restore(ctx, r, slices.Contains(opts, FromAnyVersion()))
	})
	return s, during("restore session", "", err)
}

func (v *version) restore(ctx context.Context, r io.Reader, anyVersion bool) (sizes map[string]int, state map[string]*pjrt.HostArray, err error) {
	if ctx == nil || r == nil {
		return nil, nil, invalidf("the context or the reader is nil")
	}
	file, err := sessionfile.Open(r)
	if err != nil {
		return nil, nil, err
	}
	if err := v.checkSaved(file.Header); err != nil {
		return nil, nil, pjrt.Errorf(pjrt.FailedPrecondition, "it was saved by another model: %w", err)
	}
	if !anyVersion {
		if own, err := v.digest(ctx); err != nil {
			return nil, nil, err
		} else if own != file.Model {
			return nil, nil, pjrt.Errorf(pjrt.FailedPrecondition, "it was saved by a model with other weights or programs; "+
				"if its state means the same to this one, pass FromAnyVersion")
		}
	}
	state = map[string]*pjrt.HostArray{}
	var arrays [][]byte
	for _, a := range v.manifest.State {
		if state[a.Name], err = pjrt.NewHostArray(a.Type, a.Dims(file.Sizes)...); err != nil {
			return nil, nil, fmt.Errorf("state %q: %w", a.Name, err)
		}
		arrays = append(arrays, state[a.Name].Bytes())
	}
	return file.Sizes, state, file.ReadSection(arrays)
}

// checkSaved comes before any array is read, so that a file never decides how much memory is taken.
func (v *version) checkSaved(h sessionfile.Header) error {
	chosen, err := v.chooseStateSizes(h.Sizes)
	if err != nil {
		return err
	}
	if !maps.Equal(chosen, h.Sizes) {
		return fmt.Errorf("its state has the sizes %v, and the nearest that were exported are %v", h.Sizes, chosen)
	}
	if len(h.Arrays) != len(v.manifest.State) {
		return fmt.Errorf("its state has %d parts, and this model's has %q", len(h.Arrays), manifest.Names(v.manifest.State))
	}
	for i, want := range v.describeState(chosen) {
		if got := h.Arrays[i]; got.Name != want.Name || got.Type != want.Type || !slices.Equal(got.Shape, want.Shape) {
			return fmt.Errorf("its state has %q as %s%v, where this model's has %q as %s%v", got.Name, got.Type, got.Shape, want.Name, want.Type, want.Shape)
		}
	}
	return nil
}
