package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
)

// Session is one copy of a model's state, such as the KV cache of one conversation. The state stays on a device, and
// each stateful call overwrites it in place. It is copied only when its device is busy and another is free.
//
// A session holds no device between calls. It is safe for concurrent use, and its calls run one at a time.
type Session struct {
	model *Model
	sizes map[string]int
	// free holds a value while no call uses the state.
	free chan struct{}

	mu sync.Mutex
	// home and state are nil until the first stateful call.
	home  *device
	state []*pjrt.Buffer
	// ended says why the session is of no more use.
	ended error
}

var (
	errNilSession    = invalidf("the session is nil")
	errSessionClosed = pjrt.Errorf(pjrt.FailedPrecondition, "the session is closed")
)

// NewSession returns a session whose state has its first value. For each named axis of the state, sizes may give the
// least that is needed, and the session gets the smallest exported size that is enough. An axis that sizes lacks gets
// its largest size.
func (m *Model) NewSession(sizes map[string]int) (*Session, error) {
	chosen, err := m.chooseStateSizes(sizes)
	if err != nil {
		return nil, during("new session", "", err)
	}
	s := &Session{model: m, sizes: chosen, free: make(chan struct{}, 1)}
	s.unlock()
	return s, nil
}

func (m *Model) chooseStateSizes(least map[string]int) (map[string]int, error) {
	if err := m.checkOpen(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(m.manifest.Entries, func(e manifest.Entry) bool { return e.Stateful }) {
		return nil, invalidf("no entry point is stateful: use Model.Call")
	}
	axes := manifest.Axes(m.manifest.State)
	for _, axis := range slices.Sorted(maps.Keys(least)) {
		if !slices.Contains(axes, axis) {
			return nil, errName("axis of the state named", axis, axes)
		}
	}
	chosen := map[string]int{}
	for _, axis := range axes {
		var exported []int
		for _, e := range m.entries {
			if e.Stateful {
				exported = append(exported, e.Sizes()[axis]...)
			}
		}
		slices.Sort(exported)
		exported = slices.Compact(exported)
		i := len(exported) - 1
		if need, ok := least[axis]; ok {
			if i, _ = slices.BinarySearch(exported, need); need < 0 || i == len(exported) {
				return nil, invalidf("%s=%d is out of range: the exported sizes are %v", axis, need, exported)
			}
		}
		chosen[axis] = exported[i]
	}
	return chosen, nil
}

// Call is [Model.Call] for any entry point. A stateful one gets the session's state, and replaces it.
//
// If the program never starts, because the call is refused or ctx ends while it waits, the state is as it was. If the
// program fails or is stopped, part of the state may be overwritten, and later calls are FailedPrecondition errors.
func (s *Session) Call(ctx context.Context, entry string, inputs Inputs, opts ...pjrt.RunOption) (Results, error) {
	if _, _, err := s.current(); err != nil {
		return Results{}, during("call", entry, err)
	}
	results, err := s.model.call(ctx, entry, inputs, opts, s)
	return results, during("call", entry, err)
}

// State returns a copy of the state, once the calls before it have ended.
func (s *Session) State(ctx context.Context) (Results, error) {
	results, err := s.copyState(ctx)
	return results, during("get state", "", err)
}

func (s *Session) copyState(ctx context.Context) (Results, error) {
	_, state, err := s.lock(ctx)
	if err != nil {
		return Results{}, err
	}
	defer s.unlock()
	results := Results{names: manifest.Names(s.model.manifest.State)}
	if state != nil {
		return download(ctx, results.names, state)
	}
	for _, a := range s.model.manifest.State {
		array, err := s.firstValue(a)
		if err == nil {
			array, err = array.Clone()
		}
		if err != nil {
			return Results{}, err
		}
		results.arrays = append(results.arrays, array)
	}
	return results, nil
}

// Close frees the state. A call that is running finishes first, without blocking Close.
func (s *Session) Close() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.state
	s.state, s.ended = nil, errSessionClosed
	return during("close session", "", closeAll(state))
}

func (s *Session) current() (home *device, state []*pjrt.Buffer, err error) {
	if s == nil || s.model == nil {
		return nil, nil, errNilSession
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.home, s.state, s.ended
}

// replace takes over new state, and closes the old.
func (s *Session) replace(home *device, state []*pjrt.Buffer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		discard(state)
		return
	}
	discard(s.state)
	s.home, s.state = home, state
}

func (s *Session) unlock() { s.free <- struct{}{} }

// lock waits for the calls before it. Unless it fails, unlock must follow.
func (s *Session) lock(ctx context.Context) (home *device, state []*pjrt.Buffer, err error) {
	if _, _, err := s.current(); err != nil {
		return nil, nil, err
	}
	if ctx == nil {
		return nil, nil, errNilContext
	}
	select {
	case <-s.free:
	default:
		// The call before it may be waiting for the very handler that asks.
		if _, err = s.model.queue.Enter(); err == nil {
			err = s.model.queue.Await(ctx, s.free)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if home, state, err = s.current(); err != nil {
		s.unlock()
	}
	return home, state, err
}

// run returns the results, and keeps the new state.
func (s *Session) run(ctx context.Context, r request) ([]*pjrt.Buffer, error) {
	home, state, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	t, err := r.awaitDevice(ctx, home)
	if err != nil {
		return nil, err
	}
	defer t.end()
	d := t.device
	if d != home {
		if state, err = s.place(ctx, d, state); err != nil {
			return nil, err
		}
		s.replace(d, state)
	}
	buffers, err := r.runOn(ctx, t, state)
	if err != nil {
		if _, gone := state[0].DeviceSize(); gone != nil {
			s.lose(err)
		}
		return nil, err
	}
	n := len(r.entry.Results)
	s.replace(d, buffers[n:])
	return buffers[:n], nil
}

func (s *Session) lose(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state = nil; s.ended == nil {
		s.ended = pjrt.Errorf(pjrt.FailedPrecondition, "the session's state was lost when an earlier call failed (%s): start a new session", cause.Error())
	}
}

// place copies the state to a device, or puts its first value there if there is no state yet.
func (s *Session) place(ctx context.Context, d *device, state []*pjrt.Buffer) (placed []*pjrt.Buffer, err error) {
	for i, a := range s.model.manifest.State {
		var b *pjrt.Buffer
		var first *pjrt.HostArray
		if state != nil {
			b, err = state[i].CopyTo(ctx, d.Device)
		} else if first, err = s.firstValue(a); err == nil {
			b, err = pjrt.FromHost(d.Device, first)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("state %q: %w", a.Name, err), closeAll(placed))
		}
		placed = append(placed, b)
	}
	// Waiting here, before the donation, means that the end of ctx loses nothing.
	for _, b := range placed {
		if err := b.Ready().Wait(ctx); err != nil {
			return nil, errors.Join(err, closeAll(placed))
		}
	}
	return placed, nil
}

func (s *Session) firstValue(a manifest.Array) (*pjrt.HostArray, error) {
	if first, ok := s.model.firstState[a.Name]; ok {
		return first, nil
	}
	return filled(a, s.sizes)
}
