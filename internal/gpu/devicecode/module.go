// Package devicecode takes CUDA code from its source to a launch: it compiles once for each kind of GPU, loads
// once for each context, and checks a launch before the driver sees it. Package xlaffi/cuda is its public face,
// and compiled kernels use it too.
package devicecode

import (
	"bytes"
	"errors"
	"sync"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/release"
	"github.com/xlacall/xlacall/internal/status"
)

// Module is device code that may be loaded in any number of contexts. It is safe for concurrent use.
type Module struct {
	// image returns what to load on a device of a compute capability, such as 80.
	image func(capability int) ([]byte, error)
	// permanent says that the module is never closed, so that a launch need not leave a mark to wait for.
	permanent bool

	// Launches hold this for reading, and Close for writing.
	use    sync.RWMutex
	closed bool
	loaded sync.Map // cuda.Context to *instance
}

// FromImage returns the module for PTX, a cubin or a fatbin, of which it keeps a copy.
func FromImage(image []byte) *Module {
	image = bytes.Clone(bytes.TrimPrefix(image, []byte(byteOrderMark)))
	err := checkImage(image)
	return (&Module{image: func(int) ([]byte, error) { return image, err }}).register()
}

// FromSource returns the module for the CUDA C that source gives when it is needed. A permanent one must never be closed.
func FromSource(source func() (Source, error), permanent bool) *Module {
	var images sync.Map // an architecture to the function that compiles for it once
	m := &Module{permanent: permanent, image: func(capability int) ([]byte, error) {
		c, err := openCompiler()
		if err != nil {
			return nil, err
		}
		architecture, err := architectureFor(capability, c.Architectures)
		if err != nil {
			return nil, err
		}
		compile, _ := images.LoadOrStore(architecture, sync.OnceValues(func() ([]byte, error) {
			s, err := source()
			if err != nil {
				return nil, err
			}
			return s.Compile(architecture)
		}))
		return compile.(func() ([]byte, error))()
	}}
	return m.register()
}

// instance is a module in one context. Each has its own lock, since loading may wait for the device, and the
// device for a collective that another device's thread has yet to launch.
type instance struct {
	mu     sync.Mutex
	module *cuda.Module
	// failure is why there is no module, and retry says that a launch has reported it.
	failure error
	retry   bool
	kernels map[string]*kernel
	// lastLaunch has, for each stream, an event that follows the module's work there.
	lastLaunch map[uintptr]cuda.Event
	// inGraph says that a CUDA graph may replay a kernel at any time.
	inGraph bool
}

func (m *Module) instanceIn(context cuda.Context) *instance {
	in, ok := m.loaded.Load(context)
	if !ok {
		in, _ = m.loaded.LoadOrStore(context, &instance{kernels: map[string]*kernel{}, lastLaunch: map[uintptr]cuda.Event{}})
	}
	return in.(*instance)
}

// Launch enqueues a kernel on a stream. For an empty grid it only makes the checks.
func (m *Module) Launch(stream cuda.Stream, name string, geometry cuda.Geometry, args *Arguments) error {
	m.use.RLock()
	defer m.use.RUnlock()
	if m.closed {
		return status.Errorf(status.FailedPrecondition, "the module is closed")
	}
	in := m.instanceIn(stream.Context)
	in.mu.Lock()
	defer in.mu.Unlock()
	err := m.ready(in, stream.Context)
	if err != nil {
		return err
	}
	k := in.kernels[name]
	if k == nil {
		if k, err = findKernel(stream.Context, *in.module, name); err != nil {
			return err
		}
		in.kernels[name] = k
	}
	if err := k.admit(geometry, args); err != nil || min(geometry.Grid[0], geometry.Grid[1], geometry.Grid[2]) == 0 {
		return err
	}
	if m.permanent || stream.Capturing {
		in.inGraph = in.inGraph || stream.Capturing
		return stream.Launch(k.Kernel, geometry, args.data, args.offsets)
	}
	mark, ok := in.lastLaunch[stream.Handle]
	if !ok {
		if mark, err = stream.Context.NewEvent(); err != nil {
			return err
		}
		in.lastLaunch[stream.Handle] = mark
	}
	if err := stream.Launch(k.Kernel, geometry, args.data, args.offsets); err != nil {
		return err
	}
	return stream.Record(mark)
}

// Close waits for the module's kernels, and has it unloaded once that is safe. It waits for events and not for whole contexts,
// because that would break a graph that another thread is recording.
func (m *Module) Close() error {
	m.use.Lock()
	defer m.use.Unlock()
	m.closed = true
	m.unregister()
	var errs []error
	for _, value := range m.loaded.Range {
		in := value.(*instance)
		for _, mark := range in.lastLaunch {
			errs = append(errs, mark.Synchronize(), mark.Destroy())
		}
		// XLA does not tell when it has dropped a graph.
		if in.module != nil && !in.inGraph {
			release.Later(func() { _ = in.module.Unload() }) // It fails only in a broken context.
		}
	}
	m.loaded.Clear()
	return errors.Join(errs...)
}
