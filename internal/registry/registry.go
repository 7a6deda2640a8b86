// Package registry tracks the handlers and user-data types that this process has registered with one
// plugin. XLA's own registries can be neither listed nor undone.
package registry

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// Registry belongs to one plugin, and lasts as long as the process.
type Registry struct {
	api *cshim.API

	// RecordType returns the type ID under which an execute context carries an execution.Record's ID.
	// It is zero for a plugin that has no user data.
	RecordType func() (int64, error)

	mu       sync.Mutex
	host     *cshim.Host
	handlers map[entry]*handler.Spec

	typesMu sync.Mutex
	types   sync.Map // *execution.Key to int64
}

// entry is a place in XLA's registry.
type entry struct{ platform, name string }

// The names of platforms in XLA's registry.
const (
	hostPlatform = "Host"
	cudaPlatform = "CUDA"
)

// canonical returns the name in XLA's registry for any spelling of a platform.
func canonical(platform string) string {
	switch lower := strings.ToLower(platform); lower {
	case "cpu", "host":
		return hostPlatform
	case "cuda", "rocm":
		return strings.ToUpper(lower)
	}
	return platform
}

// New returns the empty registry of a plugin.
func New(api *cshim.API) *Registry {
	r := &Registry{api: api, handlers: map[entry]*handler.Spec{}}
	r.RecordType = sync.OnceValues(r.registerRecordType)
	return r
}

// Target is a registry as a client or a topology sees it.
type Target struct {
	Registry *Registry
	// Platform is PJRT's name for the platform, such as "cpu".
	Platform string
	// Check returns an error if the client or topology is closed.
	Check func() error
	// Run compiles and runs a program that has no parameters. It is nil for a topology.
	Run func(program string) error
	// Queue schedules the client's runs. It is nil for a topology.
	Queue *execution.Queue
}

// HostMemory reports whether the platform's buffers are in memory that Go can read.
func (t *Target) HostMemory() bool { return t.Platform == "cpu" }

// Register makes spec a custom-call target. The same spec again is a no-op.
func (t *Target) Register(spec *handler.Spec) error { return t.RegisterFor(t.Platform, spec) }

// RegisterFor is Register for a named platform of the plugin's registry, such as "Host" or "CUDA".
func (t *Target) RegisterFor(platform string, spec *handler.Spec) error {
	if spec.Err != nil {
		return spec.Err
	}
	if err := t.register(canonical(platform), spec); err != nil {
		return fmt.Errorf("xlaffi: register %s: %w", spec.Name, err)
	}
	return nil
}

func (t *Target) register(platform string, spec *handler.Spec) error {
	if err := t.Check(); err != nil {
		return err
	}
	if platform == "" || strings.ContainsRune(platform, 0) {
		return status.Invalidf("%q is not the name of a platform", platform)
	}
	if !spec.AnyMemory && platform != hostPlatform && platform != cudaPlatform {
		return status.Errorf(status.Unimplemented,
			"the handler reads host memory, and xlacall copies buffers there only from CUDA, not from platform %s; see xlaffi.DeviceMemory", platform)
	}
	host, err := t.Host()
	if err != nil {
		return err
	}
	r := t.Registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.add(host, platform, spec); err != nil {
		return err
	}
	if !t.HostMemory() {
		// The plugin aborts on a call offloaded to the host that has no handler. This fails only if it has one.
		_ = r.add(host, hostPlatform, spec)
	}
	return nil
}

func (r *Registry) add(host *cshim.Host, platform string, spec *handler.Spec) error {
	place := entry{platform, spec.Name}
	switch known, ok := r.handlers[place]; {
	case known == spec:
		return nil
	case ok && platform == hostPlatform && r.handlers[entry{cudaPlatform, spec.Name}] == known:
		return status.Errorf(status.AlreadyExists,
			"the CUDA handler of that name also serves the calls offloaded to the host; to have another serve them, register that one first")
	case ok:
		return status.Errorf(status.AlreadyExists, "another handler has that name, and registration is permanent")
	}
	bundle, err := cshim.BundleOf(spec, platform == hostPlatform)
	if err != nil {
		return err
	}
	if err := host.Register(spec.Name, platform, bundle, spec.Traits); err != nil {
		if strings.Contains(err.Error(), "Duplicate") {
			return status.Errorf(status.AlreadyExists, "XLA or another library has a handler of that name: %w", err)
		}
		return err
	}
	r.handlers[place] = spec
	return nil
}

// Host returns the plugin's FFI function table.
func (t *Target) Host() (*cshim.Host, error) {
	r := t.Registry
	r.mu.Lock()
	host := r.host
	r.mu.Unlock()
	if host != nil {
		return host, nil
	}
	// Not under the lock: this may compile, and a failed compilation lists the names.
	host, err := cshim.Bootstrap(r.api, canonical(t.Platform), t.Run)
	if err == nil {
		err = host.SetAccelerator(!t.HostMemory())
	}
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.host = host
	return host, nil
}

// Lookup returns the handler that has a name on a platform, or nil.
func (r *Registry) Lookup(platform, name string) *handler.Spec {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.handlers[entry{canonical(platform), name}]
}

// Names lists the registered handlers in order.
func (r *Registry) Names() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for place := range r.handlers {
		names = append(names, place.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
