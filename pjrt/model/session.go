package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
)

// Session is one copy of a model's state, such as the KV cache of one conversation. The state stays on a device, and
// each stateful call overwrites it in place. It is copied only when its device is busy and another is free.
//
// A session holds no device between calls. It is safe for concurrent use, and its calls run one at a time. It stays with
// the version of the model that it was made on, and [Model.Drain] waits until it is closed.
type Session struct {
	version *version
	// forgotten lets go of the version if Close is never called.
	forgotten runtime.Cleanup
	sizes     map[string]int
	// free holds a value while no call uses the state.
	free chan struct{}
	// first has values that the state starts as, until it is on a device. Any other part starts as its fill value.
	first map[string]*pjrt.HostArray

	mu sync.Mutex
	// home and state are nil until the first stateful call.
	home   *device
	state  []*pjrt.Buffer
	closed bool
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
	s, err := m.openSession(func(v *version) (map[string]int, map[string]*pjrt.HostArray, error) {
		chosen, err := v.chooseStateSizes(sizes)
		return chosen, v.firstState, err
	})
	return s, during("new session", "", err)
}

// openSession returns a session of the current version, with the sizes and first values that start returns.
func (m *Model) openSession(start func(*version) (map[string]int, map[string]*pjrt.HostArray, error)) (*Session, error) {
	v, err := m.admit()
	if err != nil {
		return nil, err
	}
	defer v.release()
	sizes, first, err := start(v)
	if err != nil {
		return nil, err
	}
	return v.newSession(sizes, first), nil
}

func (v *version) newSession(sizes map[string]int, first map[string]*pjrt.HostArray) *Session {
	v.retain()
	s := &Session{version: v, sizes: sizes, first: first, free: make(chan struct{}, 1)}
	s.forgotten = runtime.AddCleanup(s, (*version).release, v)
	s.unlock()
	return s
}

// Fork returns a session with a copy of the state, once the calls before it have ended. The two then go their own ways,
// as several answers do after one prompt. The copy is made on the device.
func (s *Session) Fork(ctx context.Context) (*Session, error) {
	fork, err := s.fork(ctx)
	return fork, during("fork session", "", err)
}

func (s *Session) fork(ctx context.Context) (*Session, error) {
	if err := s.retain(); err != nil {
		return nil, err
	}
	defer s.version.release()
	home, state, err := s.lock(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	if err := s.version.checkOpen(); err != nil {
		return nil, err
	}
	if state != nil {
		if state, err = s.place(ctx, home, state); err != nil {
			return nil, err
		}
	}
	fork := s.version.newSession(s.sizes, s.first)
	fork.home, fork.state = home, state
	return fork, nil
}

// retain keeps a draining version open, even if the session is closed meanwhile. Unless it fails, release must follow.
func (s *Session) retain() error {
	if s == nil || s.version == nil {
		return errNilSession
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended == nil {
		s.version.retain()
	}
	return s.ended
}

func (v *version) chooseStateSizes(least map[string]int) (map[string]int, error) {
	if !slices.ContainsFunc(v.manifest.Entries, func(e manifest.Entry) bool { return e.Stateful }) {
		return nil, invalidf("no entry point is stateful: use Model.Call")
	}
	axes := manifest.Axes(v.manifest.State)
	for _, axis := range slices.Sorted(maps.Keys(least)) {
		if !slices.Contains(axes, axis) {
			return nil, errName("axis of the state named", axis, axes)
		}
	}
	chosen := map[string]int{}
	for _, axis := range axes {
		var exported []int
		for _, e := range v.entries {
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
	if s == nil {
		return Results{}, during("call", entry, errNilSession)
	}
	if err := s.retain(); err != nil {
		return Results{}, s.version.refuse(entry, err)
	}
	defer s.version.release()
	return s.version.call(ctx, entry, inputs, opts, s)
}

// State returns a copy of the state, once the calls before it have ended.
func (s *Session) State(ctx context.Context) (Results, error) {
	results, err := s.copyState(ctx)
	return results, during("get state", "", err)
}

func (s *Session) copyState(ctx context.Context) (Results, error) {
	_, state, err := s.lock(ctx, nil)
	if err != nil {
		return Results{}, err
	}
	defer s.unlock()
	results := Results{names: manifest.Names(s.version.manifest.State)}
	if state != nil {
		return download(ctx, results.names, state)
	}
	for _, a := range s.version.manifest.State {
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
	if s == nil || s.version == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.forgotten.Stop()
		defer s.version.release()
	}
	state := s.state
	s.state, s.ended = nil, errSessionClosed
	return during("close session", "", closeAll(state))
}

func (s *Session) current() (home *device, state []*pjrt.Buffer, err error) {
	if s == nil || s.version == nil {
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

// lock waits for the calls before it, and counts r as waiting unless it is nil. Unless it fails, unlock must follow.
func (s *Session) lock(ctx context.Context, r *request) (home *device, state []*pjrt.Buffer, err error) {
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
		if _, err = s.version.queue.Enter(); err == nil && r != nil {
			err = r.beginWait()
		}
		if err == nil {
			err = s.version.queue.Await(ctx, s.free)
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
func (s *Session) run(ctx context.Context, r *request) ([]*pjrt.Buffer, error) {
	home, state, err := s.lock(ctx, r)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	t, err := s.version.awaitDevice(ctx, r.build.claims, home, r)
	if err != nil {
		return nil, err
	}
	defer t.end()
	r.endWait()
	d := t.device
	if d != home {
		if state, err = s.place(ctx, d, state); err != nil {
			return nil, err
		}
		s.replace(d, state)
		s.first = nil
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
	for i, a := range s.version.manifest.State {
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
	if first, ok := s.first[a.Name]; ok {
		return first, nil
	}
	return filled(a, s.sizes)
}
