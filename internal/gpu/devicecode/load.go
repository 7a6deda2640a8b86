package devicecode

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/status"
)

// open has the modules that are not closed.
var open struct {
	sync.Mutex
	modules map[*Module]bool
	// changes grows whenever a context may have something to load.
	changes atomic.Uint64
	seen    sync.Map // cuda.Context to the count of changes that it has caught up with
}

func (m *Module) register() *Module {
	open.Lock()
	defer open.Unlock()
	if open.modules == nil {
		open.modules = map[*Module]bool{}
	}
	open.modules[m] = true
	open.changes.Add(1)
	return m
}

func (m *Module) unregister() {
	open.Lock()
	defer open.Unlock()
	delete(open.modules, m)
}

// LoadAll loads every open module in the context of a stream. It belongs in the initialize stage: loading may wait for
// the device, and during an execution the device may be waiting in a collective for this thread. Nothing says which
// modules a handler will launch. A module that fails to load keeps the error for its launch.
func LoadAll(streamOf func() (cuda.Stream, error)) {
	changes := open.changes.Load()
	if changes == 0 || !cuda.InUse() { // The stream may be another platform's.
		return
	}
	stream, err := streamOf()
	if err != nil {
		return // A launch meets the same error.
	}
	context := stream.Context
	if seen, ok := open.seen.Load(context); ok && seen.(uint64) == changes {
		return
	}
	open.Lock()
	modules := slices.Collect(maps.Keys(open.modules))
	open.Unlock()
	for _, m := range modules {
		m.loadIn(context)
	}
	open.seen.Store(context, changes)
}

func (m *Module) loadIn(context cuda.Context) {
	m.use.RLock()
	defer m.use.RUnlock()
	if m.closed {
		return
	}
	in := m.instanceIn(context)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.module == nil && (in.failure == nil || in.retry) {
		in.module, in.failure = m.load(context)
		in.retry = false
	}
}

// ready returns why the module cannot be launched, and then has the next initialize stage try again. It loads only
// a module that was made during this execution.
func (m *Module) ready(in *instance, context cuda.Context) error {
	if in.module == nil && in.failure == nil {
		in.module, in.failure = m.load(context)
	}
	if in.failure != nil {
		in.retry = true
		open.changes.Add(1)
	}
	return in.failure
}

func (m *Module) load(context cuda.Context) (*cuda.Module, error) {
	major, errMajor := context.Attribute(cuda.ComputeCapabilityMajor)
	minor, errMinor := context.Attribute(cuda.ComputeCapabilityMinor)
	if err := errors.Join(errMajor, errMinor); err != nil {
		return nil, err
	}
	image, err := m.image(10*major + minor)
	if err != nil {
		return nil, err
	}
	module, err := context.Load(image)
	if err != nil {
		return nil, status.Errorf(status.Of(err), "load the module on a GPU of architecture sm_%d%d: %w", major, minor, err)
	}
	return &module, nil
}
