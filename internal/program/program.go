// Package program looks at a program before XLA does.
//
// It tells the formats apart, gives text the one encoding that XLA reads, and outlines the
// program: its signature, the custom calls that it makes and the devices that it expects. It
// refuses what would crash XLA's compiler, where the program shows that. It does not verify: what
// it cannot follow goes on to XLA, whose parser has the better message.
package program

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/program/hlo"
)

// The limits on a program.
const (
	// MaxSize is the most bytes in a program.
	MaxSize = 4 << 30
	// MaxRank is the most dimensions in a tensor. It is NumPy's limit too.
	MaxRank = 64
	// MaxElements is the most elements in a tensor. Beyond it XLA's count of bits can overflow.
	MaxElements = 1 << 56
	// MaxDepth is how deep calls and regions may nest, together. XLA's compiler takes about
	// 11 KiB of stack for each level.
	MaxDepth = 512
	// MaxNesting is how deep brackets of any kind may nest in text.
	MaxNesting = 1100
	// MaxInlinedCalls is the most calls that a program may make once each is inlined. A few
	// dozen functions that each call the next twice would keep the compiler busy forever.
	MaxInlinedCalls = 10_000_000
)

// Format is the encoding of a program.
type Format int

// The formats that XLA compiles.
const (
	Text Format = iota
	Bytecode
	HLOProto
)

// PJRT returns the name that PJRT has for the format.
func (f Format) PJRT() string {
	if f == HLOProto {
		return "hlo"
	}
	return "mlir"
}

// Program is a program ready for XLA, and its outline.
type Program struct {
	Format Format
	// Code is what XLA is given. It may share memory with the input.
	Code []byte
	// Version is the StableHLO version of a portable artifact, or nil.
	Version []int

	// HasSignature reports whether Params and Results could be read. They describe the whole
	// program, not one shard of it.
	HasSignature    bool
	Params, Results []hlo.Shape
	// Calls are the custom calls that the public functions can reach: the first of each kind in each function.
	Calls []Call
	// Feed is "infeed" or "outfeed" if the program has such an operation.
	Feed string
	// Replicas and Partitions are what the module states, or 0.
	Replicas, Partitions int
	Peers                Peers
	// Shardy reports whether the shardings are written in the Shardy dialect.
	Shardy bool
	// Optimized reports whether it is HLO with what only XLA's own passes make: a schedule, a fusion or a bitcast.
	Optimized bool
}

// Peers is how many devices the collectives of a program name, going by the highest number.
type Peers struct {
	// Replicas counts for the collectives that have no channel, and so name replicas.
	Replicas int
	// Devices counts for all.
	Devices int
}

func (p *Peers) add(n int, hasChannel bool) {
	if p.Devices = max(p.Devices, n); !hasChannel {
		p.Replicas = max(p.Replicas, n)
	}
}

// Call is one custom call.
type Call struct {
	Target string
	// Typed reports whether XLA looks the target up among the FFI handlers.
	Typed bool
	// SideEffect reports whether it is marked as having one.
	SideEffect bool
	HasResults bool
	// Line counts from 1. It is 0 in a binary format.
	Line int
}

// Read identifies and outlines a program that is to be compiled for a platform, such as "cpu", or
// for any if that is empty. The error is ctx's, or else says why XLA must not be given the program.
func Read(ctx context.Context, data []byte, platform string) (*Program, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the program has %d bytes, and the limit is %d: pass large constants as arguments", len(data), MaxSize)
	}
	stop := &interrupt{ctx: ctx}
	if isExport(data) {
		return readExport(data, platform, stop)
	}
	p, module, err := identify(data, stop)
	if err != nil {
		return nil, err
	}
	return scan(*p, module, stop)
}

// scan returns p with its outline. module is for the format HLOProto.
func scan(p Program, module *hlo.Module, stop *interrupt) (*Program, error) {
	o := &outline{program: &p, stop: stop, uses: map[use]int{}}
	switch p.Format {
	case Text:
		o.scanText()
	case Bytecode:
		o.scanBytecode()
	case HLOProto:
		o.scanHLO(module)
	}
	switch {
	case stop.err != nil:
		return nil, stop.err
	case errors.Is(o.err, errUnreadable):
		return &Program{Format: p.Format, Code: p.Code, Version: p.Version}, nil
	case o.err == nil:
		o.err = o.follow()
	}
	if o.err != nil {
		return nil, o.err
	}
	return &p, nil
}

// Targets returns the sorted names of the targets called, but for the compiler's own.
func (p *Program) Targets() []string {
	var names []string
	for _, call := range p.Calls {
		if !Builtin(call.Target) {
			names = append(names, call.Target)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Symbolic reports whether the program's shapes are left open until it is called, as those of a
// shape-polymorphic JAX export are.
func (p *Program) Symbolic() bool {
	return slices.ContainsFunc(p.Params, func(s hlo.Shape) bool { return slices.Contains(s.Dims, hlo.Unbounded) }) ||
		slices.ContainsFunc(p.Calls, func(c Call) bool { return c.Target == "shape_assertion" })
}

// checkDims refuses a tensor type that is past the limits.
func checkDims(dims []int) error {
	if len(dims) > MaxRank {
		return fmt.Errorf("a tensor has %d dimensions, and the limit is %d", len(dims), MaxRank)
	}
	if slices.Contains(dims, 0) {
		return nil
	}
	elements := 1
	for _, size := range dims {
		if size = max(size, 1); size > MaxElements/elements {
			return fmt.Errorf("a tensor of dimensions %v has more than 2^56 elements, which overflows its size in bytes", slices.Clone(dims))
		}
		elements *= size
	}
	return nil
}

// errorAt puts a line number, where there is one, before a message.
func errorAt(line int, format string, args ...any) error {
	if line != 0 {
		format = fmt.Sprintf("line %d: %s", line, format)
	}
	return fmt.Errorf(format, args...)
}
