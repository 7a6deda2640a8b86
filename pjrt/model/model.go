package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
)

// Model is a loaded model. It is safe for concurrent use.
type Model struct{ version atomic.Pointer[version] }

// current is nil for a Model that was not loaded.
func (m *Model) current() *version {
	if m == nil {
		return nil
	}
	return m.version.Load()
}

// admit returns the current version. Unless it fails, that version's release must follow.
func (m *Model) admit() (*version, error) {
	for {
		v := m.current()
		// A version that refuses may have been swapped out a moment ago.
		if err := v.admit(); err == nil || v == m.current() {
			return v, err
		}
	}
}

// swaps keeps two exchanges from giving one version to two models.
var swaps sync.Mutex

// Swap exchanges what m and other serve, each with the options that it was loaded with. No call of m fails by it: calls
// under way and open sessions stay with what they started on, and later ones get what other had. So to replace a model
// under load, load the new one, swap, and [Model.Drain] other, which now has the old one. A second Swap goes back.
//
// It refuses a model that is closed or draining. It also refuses one in which an entry point that m's callers have used is
// missing, takes other inputs or lacks a result.
func (m *Model) Swap(other *Model) error {
	swaps.Lock()
	defer swaps.Unlock()
	return during("swap", "", m.swap(other))
}

func (m *Model) swap(other *Model) error {
	old, err := m.admit()
	if err != nil {
		return err
	}
	defer old.release()
	next, err := other.admit()
	if err != nil {
		return fmt.Errorf("the other model: %w", err)
	}
	defer next.release()
	var used []*entry
	for _, name := range old.manifest.EntryNames() {
		if e := old.entries[name]; e.used.Load() {
			if err := checkSuccessor(e, next.entries[name]); err != nil {
				return pjrt.Errorf(pjrt.FailedPrecondition, "calls of the entry point %q would fail: in the other model, %w", name, err)
			}
			used = append(used, next.entries[name])
		}
	}
	for _, e := range used {
		e.used.Store(true)
	}
	m.version.Store(next)
	other.version.Store(old)
	return nil
}

// checkSuccessor leaves out sizes, which a new version may well change.
func checkSuccessor(old, next *entry) error {
	if next == nil {
		return errors.New("it is missing")
	}
	if next.Stateful && !old.Stateful {
		return errors.New("it is stateful")
	}
	if len(next.Inputs) != len(old.Inputs) {
		return fmt.Errorf("its inputs are %q, not %q", manifest.Names(next.Inputs), manifest.Names(old.Inputs))
	}
	for kind, arrays := range map[string][2][]manifest.Array{"input": {old.Inputs, next.Inputs}, "result": {old.Results, next.Results}} {
		for _, want := range arrays[0] {
			if !slices.ContainsFunc(arrays[1], func(a manifest.Array) bool {
				return a.Name == want.Name && a.Type == want.Type && len(a.Shape) == len(want.Shape)
			}) {
				return fmt.Errorf("it has no %s %q like %v", kind, want.Name, want)
			}
		}
	}
	return nil
}

// Drain refuses new calls and sessions with an Unavailable error, and closes the model once the calls under way have
// ended and its sessions are closed. Until then, those sessions work as before.
//
// It waits for that until ctx ends. The draining goes on even then, unless [Model.Close] cuts it short.
func (m *Model) Drain(ctx context.Context) error { return during("drain", "", m.drain(ctx)) }

func (m *Model) drain(ctx context.Context) error {
	if ctx == nil {
		return errNilContext
	}
	swaps.Lock()
	v := m.current()
	if v != nil {
		v.drain()
	}
	swaps.Unlock()
	if v == nil {
		return errNilModel
	}
	if _, err := v.queue.Enter(); err != nil {
		return err
	}
	if err := v.queue.Await(ctx, v.closed); err != nil {
		return fmt.Errorf("calls and sessions still in use (%d): %w", v.users.Load()&^draining, err)
	}
	return v.closeErr
}

// Close frees the executables and the weights, and leaves the client open. Calls that are running finish first, without
// blocking Close. Those that are still waiting fail, and so do later calls of open sessions: see [Model.Drain].
func (m *Model) Close() error {
	if v := m.current(); v != nil {
		return during("close", "", v.close())
	}
	return nil
}
