package pjrt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/internal/wire"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// executableInfo is what is known of a compiled program, loaded or not. It never changes.
type executableInfo struct {
	name                 string
	replicas, partitions int
	// params and results are those of one device. They name no device.
	params, results []bufferInfo
	donatable       []int
	mustDonate      []int
	targets         []string
	// ffiTargets are those of targets that XLA looks up among the FFI handlers.
	ffiTargets  []string
	collectives bool
	// holders maps each result that only one partition has to that partition.
	holders map[int]int
}

// readExecutableInfo describes an executable. source is the program that it came from, if that is at hand.
func readExecutableInfo(api *cshim.API, handle abi.Executable, source *program.Program, find specs) (info executableInfo, err error) {
	var errs [3]error
	info.name, errs[0] = cshim.GetText(api, abi.ExecutableName, handle)
	info.replicas, errs[1] = cshim.Get(api, abi.ExecutableReplicas, handle)
	info.partitions, errs[2] = cshim.Get(api, abi.ExecutablePartitions, handle)
	if err := errors.Join(errs[:]...); err != nil {
		return info, err
	}

	if module, code, err := optimizedModule(api, handle); err == nil {
		if err := cmp.Or(info.readModule(module), info.readShardings(code), checkCompiledCalls(module, find)); err != nil {
			return info, err
		}
	} else if source != nil && info.canTrust(source) {
		// A protocol buffer holds at most 2 GiB, which a program's constants can exceed.
		info.readSource(source)
	} else {
		return info, Errorf(CodeOf(err), "the plugin does not give the executable's signature, so its arguments could not be checked: %w", err)
	}
	for _, names := range []*[]string{&info.targets, &info.ffiTargets} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}

	// XLA writes this many results, whatever room it is given.
	outputs, err := cshim.Get(api, abi.ExecutableNumOutputs, handle)
	if err == nil && outputs != len(info.results) {
		err = Errorf(Internal, "the executable has %d results, and its signature %d", outputs, len(info.results))
	}
	return info, err
}

func (info *executableInfo) readModule(m *hlo.Module) error {
	info.params, info.results, info.donatable = collect(m.Params, infoOf), collect(m.Results, infoOf), m.Donatable
	for _, alias := range m.Aliases {
		if alias.Must {
			info.mustDonate = append(info.mustDonate, alias.Param)
		}
	}
	for in := range m.Instructions {
		switch in.Opcode {
		case "infeed", "outfeed":
			return errFeed(in.Opcode)
		case "custom-call":
			if in.Shape.IsDynamic() && !program.Builtin(in.Target) {
				return errDynamicCall(fmt.Sprintf("custom call %q", in.Target))
			}
			info.addTarget(in.Target, in.Typed)
		}
		info.collectives = info.collectives || in.IsCollective()
	}
	return checkParams(m.Params)
}

// readShardings finds the arrays that one partition has. XLA gives the others zeros in their place.
func (info *executableInfo) readShardings(module []byte) error {
	if info.partitions == 1 {
		return nil
	}
	params, results, err := hlo.ReadShardings(module)
	if len(params) == len(info.params) {
		for i, sharding := range params {
			_, info.params[i].vacant = sharding.Holder()
		}
	}
	if len(results) == len(info.results) {
		info.holders = map[int]int{}
		for i, sharding := range results {
			if partition, ok := sharding.Holder(); ok && info.results[i].shape.Type != dtype.Token {
				info.holders[i] = partition
			}
		}
	}
	return err
}

// errDynamicCall explains why a handler cannot have a dynamic dimension. XLA expects the true sizes of a
// dynamic result after its elements, where no handler can write, and would read whatever lies there.
func errDynamicCall(call string) error {
	return Errorf(InvalidArgument, "%s has an operand or result with a dynamic dimension, whose size a handler can neither read nor set: "+
		"give the call fixed shapes, pass the size as an operand or result of its own, and apply it with stablehlo.set_dimension_size", call)
}

// canTrust reports whether the program's own signature is the executable's, layouts included.
func (info *executableInfo) canTrust(source *program.Program) bool {
	return source.HasSignature && info.partitions == 1 && !bytes.Contains(source.Code, []byte("mhlo.layout_mode"))
}

func (info *executableInfo) readSource(p *program.Program) {
	info.params, info.results = collect(p.Params, infoOf), collect(p.Results, infoOf)
	// The source does not show these, so assume the worst.
	info.collectives = info.replicas > 1
	for i := range info.params {
		info.donatable = append(info.donatable, i)
	}
	for _, call := range p.Calls {
		info.addTarget(call.Target, call.Typed)
	}
}

func (info *executableInfo) addTarget(name string, typed bool) {
	if program.Builtin(name) {
		return
	}
	if info.targets = append(info.targets, name); typed {
		info.ffiTargets = append(info.ffiTargets, name)
	}
}

func infoOf(s hlo.Shape) bufferInfo {
	return bufferInfo{
		shape:   Shape{Type: s.Type, Dims: s.Dims},
		layout:  Layout{MinorToMajor: s.MinorToMajor, Tiles: s.Tiles, ElementBits: s.ElementBits, MemorySpace: s.MemorySpace},
		dynamic: s.Dynamic != nil,
	}
}

func checkParams(params []hlo.Shape) error {
	if i := slices.IndexFunc(params, func(s hlo.Shape) bool { return s.Type == hlo.Tuple }); i >= 0 {
		return Errorf(InvalidArgument, "parameter %d is a tuple, which PJRT cannot pass: make each element a parameter of its own", i)
	}
	return nil
}

func optimizedModule(api *cshim.API, handle abi.Executable) (m *hlo.Module, code []byte, err error) {
	if code, err = optimizedProgram(api, handle); err == nil {
		m, err = hlo.Read(code)
	}
	return m, code, err
}

// ampleProgramSize is more than an optimized program takes, unless it has large constants.
const ampleProgramSize = 64 << 20

// optimizedProgram returns a serialized HloModuleProto.
func optimizedProgram(api *cshim.API, handle abi.Executable) ([]byte, error) {
	// To tell the size, the plugin does as much work as to give the program. Pages that it does not write cost nothing.
	if room, err := syscall.Mmap(-1, 0, ampleProgramSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON); err == nil {
		defer syscall.Munmap(room) //nolint:errcheck // It fails only for memory that is not mapped.
		if format, _, err := askForProgram(api, handle, room); err == nil {
			return moduleIn(format, bytes.Clone(wire.TrimZeros(room)))
		}
	}
	_, size, err := askForProgram(api, handle, nil)
	if err != nil {
		return nil, err
	}
	code := make([]byte, size)
	format, _, err := askForProgram(api, handle, code)
	if err != nil {
		return nil, err
	}
	return moduleIn(format, code)
}

// askForProgram has the plugin write the optimized program to code, or if that is nil, tell its size.
func askForProgram(api *cshim.API, handle abi.Executable, code []byte) (format string, size uintptr, err error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	out := &abi.Program{Code: abi.Pin(&pinner, code)}
	out.Size = unsafe.Sizeof(*out)
	pinner.Pin(out)
	if err := cshim.Call(api, abi.ExecutableOptimized, &abi.OptimizedProgramArgs{Executable: handle, Program: out}); err != nil {
		return "", 0, err
	}
	return abi.Text(out.Format), out.Code.Len, nil
}

func moduleIn(format string, code []byte) ([]byte, error) {
	switch format {
	case "hlo":
		return code, nil
	case "hlo_with_config":
		return hlo.Unwrap(code)
	default:
		return nil, Errorf(Unimplemented, "the plugin gives the optimized program in the format %q, not as HLO", format)
	}
}
