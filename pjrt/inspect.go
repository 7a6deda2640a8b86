package pjrt

import (
	"context"
	"errors"
	"slices"

	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/hlo"
)

// ProgramInfo is what a program shows of itself without being compiled.
type ProgramInfo struct {
	// Known reports whether the program could be outlined. If not, the other fields are zero: it has a
	// syntax error, or is bytecode other than a portable artifact of StableHLO.
	Known bool
	// Params and Results are the signature of main, for all shards together. A dynamic dimension is its
	// bound, or -1 if it has none. A type that XLA cannot pass is [dtype.Invalid].
	Params, Results []Shape
	// Targets are the sorted names of the custom calls that need a handler. An export for several
	// platforms lists those of them all.
	Targets []string
	// Replicas and Partitions are what the module asks for.
	Replicas, Partitions int
}

// Inspect outlines a program in any form that [Client.Compile] takes. It needs no plugin, so it also
// describes a program that does not compile. Its errors are those that Compile gives before XLA starts.
func Inspect(program []byte) (ProgramInfo, error) {
	p, err := readProgram(context.Background(), program, "")
	if err != nil || !p.HasSignature {
		return ProgramInfo{}, during("inspect", err)
	}
	return ProgramInfo{
		Known: true, Params: shapesOf(p.Params), Results: shapesOf(p.Results), Targets: p.Targets(),
		Replicas: max(p.Replicas, 1), Partitions: max(p.Partitions, 1),
	}, nil
}

func readProgram(ctx context.Context, code []byte, platform string) (*program.Program, error) {
	p, err := program.Read(ctx, code, platform)
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = Errorf(InvalidArgument, "%w", err)
	}
	return p, err
}

func shapesOf(shapes []hlo.Shape) []Shape {
	return collect(shapes, func(s hlo.Shape) Shape {
		if s.Type == hlo.Tuple {
			return Shape{}
		}
		return Shape{Type: s.Type, Dims: slices.Clone(s.Dims)}
	})
}

func collect[From, To any](values []From, convert func(From) To) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = convert(v)
	}
	return converted
}
