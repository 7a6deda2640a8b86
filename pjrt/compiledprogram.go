package pjrt

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/program/envelope"
)

// CompiledProgram is an executable that is loaded on no client. To run it, pass what Serialize returns to
// [Client.Deserialize], on a machine that has the devices. Its methods are those of [Executable].
type CompiledProgram struct {
	ref   lifetime.Ref
	owner *lifetime.Owner
	api   *cshim.API
	executableInfo
	header envelope.Header
}

// Compile is [Client.Compile] for the topology's devices, with no need for them to be present. Register
// the handlers that the program calls with the topology first. [Defaults] reach only their instantiate
// stage. The result outlasts the topology. The CPU plugin does not support it.
func (t *Topology) Compile(ctx context.Context, program []byte, opts ...CompileOption) (*CompiledProgram, error) {
	compiled, err := t.compile(ctx, program, opts)
	return compiled, during("compile ahead of time", err)
}

func (t *Topology) compile(ctx context.Context, code []byte, opts []CompileOption) (*CompiledProgram, error) {
	h, err := t.hold()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	if err := t.enter(ctx); err != nil {
		return nil, err
	}
	job, err := newCompilation(ctx, code, opts, t.platform, collect(t.devices, func(d DeviceDescription) int { return d.ID }))
	if err != nil {
		return nil, err
	}
	return buildUnlessCanceled(ctx, job, t.build)
}

func (t *Topology) enter(ctx context.Context) (err error) {
	switch {
	case t.client != nil:
		_, err = t.client.enter(ctx)
		return err
	case ctx == nil:
		return errNilContext
	}
	return ctx.Err()
}

func (t *Topology) build(ctx context.Context, job *compilation) (*CompiledProgram, error) {
	h, err := t.hold()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	api, topology := t.plugin.api, abi.Topology(h.Handle())
	probe := func(small *compilation) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		u, err := small.runAhead(ctx, t.plugin, topology)
		if err != nil {
			return err
		}
		return u.free(api)
	}
	if err := checkEffects(job.source.Calls, t.plugin.specsOn(t.platform)); err != nil {
		return nil, err
	}
	if err := job.checkOffloaded(t.plugin, probe); err != nil {
		return nil, err
	}
	u, err := job.runAhead(ctx, t.plugin, topology)
	if err != nil {
		return nil, withoutCompiler(job.explain(err, t.plugin, probe))
	}
	p := &CompiledProgram{api: api}
	if p.executableInfo, err = readExecutableInfo(api, u.handle, job.source, t.plugin.specsOn(t.platform)); err != nil {
		return nil, errors.Join(err, u.free(api))
	}
	// A topology's platform version is not comparable with a client's: on CUDA it names the GPU.
	p.header = p.envelopeHeader(t.plugin.origin(t.platform, ""), job.cpuFeatures(t.platform))
	p.owner = lifetime.NewOwner(&p.ref, uintptr(u.handle), func(uintptr) error { return u.free(api) })
	return p, nil
}

// unloaded is a compiled program fresh from the plugin.
type unloaded struct {
	handle abi.Executable
	states []io.Closer
}

func (u unloaded) free(api *cshim.API) error {
	return errors.Join(cshim.Do(api, abi.ExecutableDestroy, u.handle), closeAll(u.states))
}

// runAhead returns an executable that the caller must free. No client takes part, so that it may outlive any.
func (job *compilation) runAhead(ctx context.Context, p *Plugin, topology abi.Topology) (unloaded, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.TopologyCompileArgs{Topology: topology}
	args.Program, args.Options = job.pin(&pinner)
	states, err := instantiate(ctx, p, abi.TopologyCompile, args, job.defaults)
	return unloaded{args.Executable, states}, err
}

// inquireUnloaded is [inquire] for a program that is not loaded.
func inquireUnloaded[T any](p *CompiledProgram, operation string, question func(*cshim.API, abi.Executable) (T, error)) (answer T, err error) {
	if p == nil || p.owner == nil {
		return answer, during(operation, Errorf(InvalidArgument, "the compiled program is nil"))
	}
	h, ok := p.ref.Acquire()
	if !ok {
		return answer, during(operation, errClosed("compiled program"))
	}
	defer h.Release()
	answer, err = question(p.api, abi.Executable(h.Handle()))
	return answer, during(operation, err)
}

// Name returns the name of the program.
func (p *CompiledProgram) Name() string { return orZero(p).name }

// Replicas returns the number of replicas.
func (p *CompiledProgram) Replicas() int { return orZero(p).replicas }

// Partitions returns the number of partitions of each replica.
func (p *CompiledProgram) Partitions() int { return orZero(p).partitions }

// Params returns the shapes of the arguments that one device takes.
func (p *CompiledProgram) Params() []Shape { return collect(orZero(p).params, shapeIn) }

// Results returns the shapes of the results that one device gives.
func (p *CompiledProgram) Results() []Shape { return collect(orZero(p).results, shapeIn) }

// Targets returns the sorted names of the handlers that the program calls.
func (p *CompiledProgram) Targets() []string { return slices.Clone(orZero(p).targets) }

// Fingerprint is [Executable.Fingerprint].
func (p *CompiledProgram) Fingerprint() (string, error) {
	return inquireUnloaded(p, "fingerprint", readFingerprint)
}

// OptimizedProgram is [Executable.OptimizedProgram].
func (p *CompiledProgram) OptimizedProgram() ([]byte, error) {
	return inquireUnloaded(p, "get optimized program", optimizedProgram)
}

// CostAnalysis is [Executable.CostAnalysis].
func (p *CompiledProgram) CostAnalysis() (map[string]float64, error) {
	return inquireUnloaded(p, "analyze cost", readCosts)
}

// ResultMemoryKinds is [Executable.ResultMemoryKinds].
func (p *CompiledProgram) ResultMemoryKinds() ([]string, error) {
	return inquireUnloaded(p, "get result memory kinds", readResultMemoryKinds)
}

// MemoryStats returns the memory that an execution will need.
func (p *CompiledProgram) MemoryStats() (CompiledMemoryStats, error) {
	return inquireUnloaded(p, "get memory stats", readMemoryStats)
}

// Serialize returns the program in the form that [Client.Deserialize] loads.
func (p *CompiledProgram) Serialize() ([]byte, error) {
	return inquireUnloaded(p, "serialize", func(api *cshim.API, handle abi.Executable) ([]byte, error) {
		return serializeExecutable(api, handle, p.header)
	})
}

// Close frees the program and closes its handlers' states, whose errors it returns.
func (p *CompiledProgram) Close() error {
	if p == nil || p.owner == nil {
		return nil
	}
	return during("close compiled program", p.owner.Close())
}
