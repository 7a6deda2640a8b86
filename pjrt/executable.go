package pjrt

import (
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/program"
)

// Executable is a compiled program, loaded on a client. It is safe for concurrent use. The methods that
// return no error go on working after Close.
type Executable struct {
	deviceChoices
	ref    lifetime.Ref
	client *Client
	executableInfo
	// devices is empty if the executable is portable.
	devices []*Device
	// sites has one entry, or one for each of the client's devices if the executable is portable.
	sites []runSite
	// cpuFeatures are the instruction sets that its code for the host may use.
	cpuFeatures []string
	// serialized is what it was loaded from, if it was not compiled here.
	serialized []byte
	defaults   atomic.Pointer[[]RunOption]
}

// runSite is where one execution takes place.
type runSite struct {
	devices []*Device
	// outputs describes the results on each of devices.
	outputs [][]bufferInfo
	claims  []execution.Claim
}

// loaded is an executable fresh from the plugin.
type loaded struct {
	handle abi.LoadedExecutable
	states []io.Closer
}

func (l loaded) free(api *cshim.API) error {
	return errors.Join(cshim.Do(api, abi.LoadedExecutableDestroy, l.handle), closeAll(l.states))
}

// newExecutable takes over l, even if it fails. source may be nil. The caller holds the client.
func (c *Client) newExecutable(l loaded, source *program.Program, defaults []RunOption) (*Executable, error) {
	api := c.plugin.api
	e := &Executable{client: c}
	e.defaults.Store(&defaults)
	inline := false
	err := withUnloaded(api, l.handle, func(handle abi.Executable) (err error) {
		e.executableInfo, err = readExecutableInfo(api, handle, source, c.plugin.specsOn(c.platform))
		inline = err == nil && c.platform == cpuPlatform && e.runsInline(api, handle)
		return err
	})
	if err == nil {
		err = e.place(l.handle, inline)
	}
	if err != nil {
		return nil, errors.Join(err, l.free(api))
	}
	c.owner.Adopt(&e.ref, uintptr(l.handle), func(uintptr) error { return l.free(api) })
	return e, nil
}

func (e *Executable) place(handle abi.LoadedExecutable, inline bool) error {
	handles, err := cshim.Get(e.client.plugin.api, abi.LoadedExecutableDevices, handle)
	if err != nil {
		return err
	}
	e.devices = collect(handles.Slice(), e.client.deviceOf)
	if slices.Contains(e.devices, nil) {
		return Errorf(Internal, "the plugin loaded the executable on a device that the client does not list")
	}
	choices := [][]*Device{e.devices}
	if len(e.devices) == 0 {
		choices = slices.Collect(slices.Chunk(e.client.devices, 1))
	}
	e.deviceChoices = e.client.choicesFor(inline)
	e.sites = collect(choices, func(devices []*Device) runSite {
		return runSite{devices, collect(devices, e.outputsOn), e.client.claims(devices, inline)}
	})
	if len(e.devices) == e.replicas*e.partitions { // Otherwise some are in other processes, and their order is unknown.
		for result, partition := range e.holders {
			for i, outputs := range e.sites[0].outputs {
				outputs[result].vacant = i%e.partitions != partition
			}
		}
	}
	return nil
}

func (e *Executable) outputsOn(d *Device) []bufferInfo {
	return collect(e.results, func(info bufferInfo) bufferInfo {
		info.device = d
		return info
	})
}

// withUnloaded calls use with the PJRT_Executable that describes a loaded one.
func withUnloaded(api *cshim.API, loaded abi.LoadedExecutable, use func(abi.Executable) error) error {
	handle, err := cshim.Get(api, abi.LoadedExecutableGet, loaded)
	if err != nil {
		return err
	}
	return errors.Join(use(handle), cshim.Do(api, abi.ExecutableDestroy, handle))
}

// inquire puts a question about e to the plugin.
func inquire[T any](e *Executable, operation string, question func(*cshim.API, abi.Executable) (T, error)) (answer T, err error) {
	h, err := e.hold()
	if err != nil {
		return answer, during(operation, err)
	}
	defer h.Release()
	api := e.client.plugin.api
	err = withUnloaded(api, abi.LoadedExecutable(h.Handle()), func(handle abi.Executable) (err error) {
		answer, err = question(api, handle)
		return err
	})
	return answer, during(operation, err)
}

// Name returns the name of the program.
func (e *Executable) Name() string { return orZero(e).name }

// Replicas returns the number of replicas.
func (e *Executable) Replicas() int { return orZero(e).replicas }

// Partitions returns the number of partitions of each replica.
func (e *Executable) Partitions() int { return orZero(e).partitions }

// Devices returns the devices of this process that the executable runs on, in the order in which
// [Executable.RunSharded] takes their arguments: the partitions of one replica after another's. A
// portable executable has none.
func (e *Executable) Devices() []*Device { return slices.Clone(orZero(e).devices) }

// Params returns the shapes of the arguments that one device takes.
func (e *Executable) Params() []Shape { return collect(orZero(e).params, shapeIn) }

// Results returns the shapes of the results that one device gives. A dynamic dimension is its bound.
func (e *Executable) Results() []Shape { return collect(orZero(e).results, shapeIn) }

// ParamLayouts returns the layout that each argument must have.
func (e *Executable) ParamLayouts() []Layout { return collect(orZero(e).params, layoutIn) }

// ResultLayouts returns the layout that each result has on its device.
func (e *Executable) ResultLayouts() []Layout { return collect(orZero(e).results, layoutIn) }

func shapeIn(info bufferInfo) Shape   { return info.shape.clone() }
func layoutIn(info bufferInfo) Layout { return info.layout.forRank(len(info.shape.Dims)) }

// Donatable returns the positions of the arguments whose memory the program can reuse: see [Donate].
func (e *Executable) Donatable() []int { return slices.Clone(orZero(e).donatable) }

// Targets returns the sorted names of the handlers that the executable calls. A call that the compiler
// removed, because nothing used its results, does not count.
func (e *Executable) Targets() []string { return slices.Clone(orZero(e).targets) }

// Close frees the executable and closes its handlers' states, whose errors it returns. If executions are
// still running, that happens when the last one ends, and the errors are lost.
func (e *Executable) Close() error {
	if e == nil {
		return nil
	}
	defer e.defaults.Store(nil)
	return during("close executable", e.ref.Close())
}

// hold keeps the executable and its client alive until Release.
func (e *Executable) hold() (lifetime.Hold, error) {
	if e == nil || e.client == nil {
		return lifetime.Hold{}, Errorf(InvalidArgument, "the executable is nil")
	}
	h, ok := e.ref.Acquire()
	if !ok {
		if err := e.client.checkOpen(); err != nil {
			return h, err
		}
		return h, errClosed("executable")
	}
	return h, nil
}

// Fingerprint returns printable text that is the same for executables compiled from the same program with
// the same options and plugin, and that survives serialization.
func (e *Executable) Fingerprint() (string, error) {
	return inquire(e, "fingerprint", readFingerprint)
}

func readFingerprint(api *cshim.API, handle abi.Executable) (string, error) {
	text, err := cshim.GetText(api, abi.ExecutableFingerprint, handle)
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		text = hex.EncodeToString([]byte(text))
	}
	return text, err
}

// OptimizedProgram returns the program as the compiler left it, as a serialized HloModuleProto.
func (e *Executable) OptimizedProgram() ([]byte, error) {
	return inquire(e, "get optimized program", optimizedProgram)
}

// CostAnalysis returns the compiler's estimates for one execution on one device, by XLA's names, such as
// "flops" and "bytes accessed". XLA knows nothing of a custom call's cost.
func (e *Executable) CostAnalysis() (map[string]float64, error) {
	return inquire(e, "analyze cost", readCosts)
}

func readCosts(api *cshim.API, handle abi.Executable) (map[string]float64, error) {
	args := &abi.CostAnalysisArgs{Executable: handle}
	if err := cshim.Call(api, abi.ExecutableCost, args); err != nil {
		return nil, err
	}
	costs := map[string]float64{}
	for name, value := range abi.ReadNamedValues(unsafe.Slice(args.Properties, args.Count)) {
		switch v := value.(type) {
		case float32:
			costs[name] = float64(v)
		case int64:
			costs[name] = float64(v)
		}
	}
	return costs, nil
}

// ResultMemoryKinds returns the kind of memory that each result is in, such as "device". The CPU plugin
// does not support it.
func (e *Executable) ResultMemoryKinds() ([]string, error) {
	return inquire(e, "get result memory kinds", readResultMemoryKinds)
}

func readResultMemoryKinds(api *cshim.API, handle abi.Executable) ([]string, error) {
	args := &abi.OutputMemoryKindsArgs{Executable: handle}
	if err := cshim.Call(api, abi.ExecutableMemoryKinds, args); err != nil {
		return nil, err
	}
	kinds, sizes := make([]string, args.Count), unsafe.Slice(args.Sizes, args.Count)
	for i, kind := range unsafe.Slice(args.Kinds, args.Count) {
		kinds[i] = string(unsafe.Slice(kind, sizes[i]))
	}
	return kinds, nil
}

// CompiledMemoryStats is the memory that the compiler planned for one execution on one device.
type CompiledMemoryStats struct {
	// Device is in the device's default memory. Host is what a program keeps on the host besides.
	Device, Host MemoryUse
	// Peak is the most bytes of device memory in use at one time.
	Peak int64
}

// MemoryUse counts bytes by their purpose.
type MemoryUse struct {
	Code, Arguments, Results, Temporaries int64
	// Aliased is the part of Results that reuses donated arguments.
	Aliased int64
}

// MemoryStats returns the memory that an execution needs.
func (e *Executable) MemoryStats() (CompiledMemoryStats, error) {
	return inquire(e, "get memory stats", readMemoryStats)
}

func readMemoryStats(api *cshim.API, handle abi.Executable) (CompiledMemoryStats, error) {
	s := &abi.CompiledMemoryStatsArgs{Executable: handle}
	err := cshim.Call(api, abi.ExecutableMemoryStats, s)
	return CompiledMemoryStats{
		Device: MemoryUse{s.Code, s.Arguments, s.Results, s.Temporary, s.Aliased},
		Host:   MemoryUse{s.HostCode, s.HostArguments, s.HostResults, s.HostTemporary, s.HostAliased},
		Peak:   s.Peak,
	}, err
}
