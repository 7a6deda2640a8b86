package pjrt

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/internal/status"
)

// Serialize returns the executable in a form that [Client.Deserialize] loads much faster than it compiles.
// Treat it as a cache: it loads only on the same version of the same plugin. It holds the names of its
// handlers, and neither their code nor their state nor the [Defaults].
func (e *Executable) Serialize() ([]byte, error) {
	return inquire(e, "serialize", func(api *cshim.API, handle abi.Executable) ([]byte, error) {
		if e.serialized != nil { // The CPU plugin would leave out the machine code.
			return slices.Clone(e.serialized), nil
		}
		return serializeExecutable(api, handle, e.envelopeHeader(e.client.origin(), e.cpuFeatures))
	})
}

func (info *executableInfo) envelopeHeader(origin envelope.Origin, cpuFeatures []string) envelope.Header {
	return envelope.Header{Origin: origin, CPUFeatures: cpuFeatures, Targets: info.ffiTargets, Replicas: info.replicas, Partitions: info.partitions}
}

func serializeExecutable(api *cshim.API, handle abi.Executable, header envelope.Header) ([]byte, error) {
	args := &abi.SerializeExecutableArgs{Executable: handle}
	if err := cshim.Call(api, abi.ExecutableSerialize, args); err != nil {
		return nil, err
	}
	defer cshim.CallDeleter(args.Deleter, args.Backing)
	return envelope.Seal(header, args.Bytes.Slice()), nil
}

// Deserialize loads what [Executable.Serialize] returned. Register the handlers that it calls first, in
// any order, and give [Defaults] again.
//
// Any other option replaces all those that the executable was compiled with. [AssignDevices],
// [AssignDeviceIDs] and [Portable] load it onto other devices. [Override] reaches what the plugin decides
// when it loads an executable, and cannot change the compiled code. Nor can the numbers of replicas and
// partitions change, and [SPMD] and [Shardy] are errors. Serializing the result gives the same data again.
//
// Damaged data is a DataLoss error. An executable for another plugin or processor is a FailedPrecondition
// error: compile the program again. The checksum guards against accidents only: an executable is machine
// code, so load only what you trust.
func (c *Client) Deserialize(ctx context.Context, data []byte, opts ...CompileOption) (*Executable, error) {
	e, err := c.deserialize(ctx, data, opts)
	return e, during("deserialize", err)
}

func (c *Client) deserialize(ctx context.Context, data []byte, opts []CompileOption) (*Executable, error) {
	h, err := c.holdToLoad(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	config, err := applyCompileOptions(opts)
	if err != nil {
		return nil, err
	}
	header, payload, err := openEnvelope(data, c.origin())
	if err != nil {
		return nil, err
	}
	options, err := c.loadOptions(config.buildOptions, header)
	if err != nil {
		return nil, err
	}

	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.DeserializeExecutableArgs{Client: abi.Client(h.Handle()), Bytes: abi.Pin(&pinner, payload), Options: abi.Pin(&pinner, options)}
	states, err := instantiate(ctx, c.plugin, abi.ExecutableDeserialize, args, config.defaults)
	if _, ok := errors.AsType[*compilerError](err); ok {
		calls := collect(header.Targets, func(name string) program.Call { return program.Call{Target: name, Typed: true} })
		err = explainTargets(err, calls, c.plugin, c.platform, c.prober(ctx, args.Client))
	}
	if err != nil {
		return nil, err
	}
	e, err := c.newExecutable(loaded{args.Executable, states}, nil, config.defaults)
	if err == nil {
		e.serialized = slices.Clone(data)
	}
	return e, err
}

// loadOptions returns the CompileOptionsProto that replaces a serialized executable's own, or nil to keep
// that. XLA takes the numbers of devices in it on trust.
func (c *Client) loadOptions(o buildOptions, header envelope.Header) ([]byte, error) {
	switch {
	case reflect.ValueOf(o).IsZero():
		return nil, nil
	case o.spmd != nil || o.shardy != nil:
		return nil, Errorf(InvalidArgument, "the options SPMD and Shardy were fixed when the executable was compiled")
	case header.Replicas == 0:
		return nil, Errorf(FailedPrecondition, "an earlier xlacall serialized the executable, so only the option Defaults applies: compile the program again")
	}
	compiled := &program.Program{Replicas: header.Replicas, Partitions: header.Partitions}
	err := errors.Join(o.settle(compiled, collect(c.allDevices, (*Device).ID)), c.checkOwns(o.assigned))
	if o.replicas != header.Replicas || o.partitions != header.Partitions {
		err = Errorf(InvalidArgument, "the executable was compiled for %s of %s, and the options ask for %d of %d",
			status.Count(header.Replicas, "replica"), status.Count(header.Partitions, "partition"), o.replicas, o.partitions)
	}
	if err != nil {
		return nil, err
	}
	o.followJAX(c.platform)
	return o.encode(compiled), nil
}

// openEnvelope returns the contents of an envelope that can be loaded here.
func openEnvelope(data []byte, here envelope.Origin) (envelope.Header, []byte, error) {
	header, payload, err := envelope.Open(data)
	lacking := slices.DeleteFunc(slices.Clone(header.CPUFeatures), func(name string) bool {
		return slices.Contains(envelope.CPUFeatures(), name)
	})
	if header.PlatformVersion == "" { // It was compiled for a topology.
		here.PlatformVersion = ""
	}
	switch {
	case errors.Is(err, envelope.ErrNotEnvelope):
		err = Errorf(InvalidArgument, "%w: if it is a program, pass it to Compile", err)
	case errors.Is(err, envelope.ErrNewer):
		err = Errorf(FailedPrecondition, "%w: upgrade xlacall, or compile the program again", err)
	case err != nil:
		err = Errorf(DataLoss, "%w: compile the program again", err)
	case header.Origin == envelope.Origin{}:
		err = Errorf(InvalidArgument, "the data is a topology: pass it to DeserializeTopology")
	case header.Origin != here:
		err = Errorf(FailedPrecondition, "the executable was compiled by the plugin %v, and this is %v: compile the program again", header.Origin, here)
	case len(lacking) > 0:
		err = Errorf(FailedPrecondition, "the executable was compiled for a processor with %s, which this one lacks: compile the program again",
			strings.Join(lacking, ", "))
	}
	return header, payload, err
}

func (c *Client) origin() envelope.Origin { return c.plugin.origin(c.platform, c.platformVersion) }

func (p *Plugin) origin(platform, platformVersion string) envelope.Origin {
	_, stableHLO := p.StableHLOVersions()
	return envelope.Origin{
		Platform: platform, PlatformVersion: platformVersion, Arch: runtime.GOARCH,
		PJRT: fmt.Sprintf("%d.%d", p.api.Major, p.api.Minor), StableHLO: stableHLO,
	}
}

// cpuFeatures returns the instruction sets that the compiler may use. XLA compiles for the processor that
// it runs on, unless it is told a limit, which is then the user's to choose well.
func (o *buildOptions) cpuFeatures(platform string) []string {
	if _, limited := o.overrides["xla_cpu_max_isa"]; limited || platform != cpuPlatform {
		return nil
	}
	return envelope.CPUFeatures()
}
