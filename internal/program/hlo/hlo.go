// Package hlo reads the facts that pjrt needs from XLA's HloModuleProto.
//
// PJRT has no call that gives an executable's parameter types, and XLA checks only an argument's
// size in bytes. The optimized program holds the types, with the layouts that the compiler chose.
package hlo

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/wire"
)

// Module is the outline of a program.
type Module struct {
	Name string
	// Params and Results are those of one shard. A tuple result is flattened.
	Params, Results []Shape
	// Donatable lists, in order, the parameters whose memory the program can reuse.
	Donatable []int
	// Aliases lists the results that are planned to take a parameter's memory.
	Aliases      []Alias
	Computations []Computation
	// Entry is the ID of the computation that runs first.
	Entry int64
	// Scheduled reports whether the order of the instructions is fixed, as it is once XLA has compiled them.
	Scheduled bool
}

// Alias says that a result reuses the memory of a parameter.
type Alias struct {
	Param, Result int
	// Must is set if the program cannot run unless the argument is donated.
	Must bool
}

// Computation is one function of a module.
type Computation struct {
	ID           int64
	Name         string
	Instructions []Instruction
}

// Instruction is one operation.
type Instruction struct {
	ID     int
	Opcode string
	Shape  Shape
	// Operands are the IDs of instructions in the same computation.
	Operands []int
	// Callees are computation IDs.
	Callees []int
	// Target and Typed describe a custom call. Typed means that it uses the XLA FFI.
	Target string
	Typed  bool
	// SideEffect keeps XLA from dropping or merging a custom call.
	SideEffect bool
	// Config is the backend's own description of the operation. It shares memory with the message.
	Config []byte
	// Peers are the replica or partition numbers that a collective names.
	Peers      []int
	HasChannel bool
	// HostTransfer tells a send or receive that talks to the host from one between devices.
	HostTransfer bool
}

const typedFFI = 4

var collectives = []string{
	"all-gather", "all-reduce", "all-to-all", "collective-broadcast", "collective-permute",
	"ragged-all-to-all", "reduce-scatter", "send", "recv",
}

// IsCollective reports whether the instruction waits for other devices.
func (in *Instruction) IsCollective() bool {
	return !in.HostTransfer && slices.Contains(collectives, strings.TrimSuffix(in.Opcode, "-start"))
}

// Instructions yields the instructions of every computation.
func (m *Module) Instructions(yield func(*Instruction) bool) {
	for _, c := range m.Computations {
		for i := range c.Instructions {
			if !yield(&c.Instructions[i]) {
				return
			}
		}
	}
}

// CustomCalls yields each custom call with the shapes of its operands.
func (m *Module) CustomCalls(yield func(*Instruction, []Shape) bool) {
	for _, c := range m.Computations {
		// The upper half of an ID, where there is one, names the computation, and an operand's may lack it.
		earlier := make(map[uint32]*Instruction, len(c.Instructions))
		for i := range c.Instructions {
			in := &c.Instructions[i]
			if earlier[uint32(in.ID)] = in; in.Opcode != "custom-call" {
				continue
			}
			operands := make([]Shape, len(in.Operands))
			for j, id := range in.Operands {
				if operand := earlier[uint32(id)]; operand != nil {
					operands[j] = operand.Shape
				}
			}
			if !yield(in, operands) {
				return
			}
		}
	}
}

// Unwrap returns the HloModuleProto inside an HloModuleProtoWithConfig, which is PJRT's format
// "hlo_with_config", or inside an HloProto, which is what XLA dumps.
func Unwrap(message []byte) (module []byte, err error) {
	err = wire.Read(message, func(f wire.Field) error {
		if f.Number == 1 {
			module = f.Bytes()
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read HLO: %w", err)
	}
	return module, nil
}

// Read reads an HloModuleProto.
func Read(message []byte) (*Module, error) {
	m := new(Module)
	hasSignature := false
	err := wire.Read(message, func(f wire.Field) error {
		switch f.Number {
		case 1:
			m.Name = f.Text()
		case 3:
			return m.readComputation(f.Bytes())
		case 4:
			hasSignature = true
			return m.readSignature(f.Bytes())
		case 6:
			m.Entry = f.Int()
		case 7:
			m.Scheduled = true
		case 8:
			return wire.Read(f.Bytes(), m.readAlias)
		case 18:
			return wire.Read(f.Bytes(), m.readDonor)
		}
		return nil
	})
	if err == nil && (!hasSignature || len(m.Computations) == 0) {
		err = errors.New("the module has no signature or no computation")
	}
	if err != nil {
		return nil, fmt.Errorf("read HLO: %w", err)
	}
	slices.Sort(m.Donatable)
	m.Donatable = slices.Compact(m.Donatable)
	for _, param := range m.Donatable {
		if param < 0 || param >= len(m.Params) {
			return nil, fmt.Errorf("read HLO: parameter %d of %d is donated", param, len(m.Params))
		}
	}
	return m, nil
}

func (m *Module) readSignature(message []byte) error {
	return wire.Read(message, func(f wire.Field) error {
		if f.Number != 1 && f.Number != 2 {
			return nil
		}
		shape, err := readShape(f.Bytes(), 0)
		if f.Number == 1 {
			m.Params = append(m.Params, shape)
		} else {
			m.Results = shape.Flatten()
		}
		return err
	})
}

func (m *Module) readAlias(entry wire.Field) error {
	const mustAlias = 2
	var alias Alias
	err := wire.Read(entry.Bytes(), func(f wire.Field) error {
		switch f.Number {
		case 1:
			path, err := appendInts(nil, f)
			if len(path) > 0 {
				alias.Result = path[0]
			}
			return err
		case 2:
			alias.Param = int(f.Int())
		case 4:
			alias.Must = f.Int() == mustAlias
		}
		return nil
	})
	m.Aliases = append(m.Aliases, alias)
	m.Donatable = append(m.Donatable, alias.Param)
	return err
}

func (m *Module) readDonor(entry wire.Field) error {
	param, err := intsIn(entry.Bytes(), 1)
	m.Donatable = append(m.Donatable, append(param, 0)[0]) // A zero field is not written.
	return err
}

func (m *Module) readComputation(message []byte) error {
	var c Computation
	err := wire.Read(message, func(f wire.Field) error {
		switch f.Number {
		case 1:
			c.Name = f.Text()
		case 2:
			c.Instructions = append(c.Instructions, Instruction{})
			return wire.Read(f.Bytes(), c.Instructions[len(c.Instructions)-1].readField)
		case 5:
			c.ID = f.Int()
		}
		return nil
	})
	m.Computations = append(m.Computations, c)
	return err
}

func (in *Instruction) readField(f wire.Field) (err error) {
	switch f.Number {
	case 2:
		in.Opcode = f.Text()
	case 3:
		in.Shape, err = readShape(f.Bytes(), 0)
	case 26:
		in.HasChannel = f.Int() > 0
	case 28:
		in.Target = f.Text()
	case 35:
		in.ID = int(f.Int())
	case 36:
		in.Operands, err = appendInts(in.Operands, f)
	case 38:
		in.Callees, err = appendInts(in.Callees, f)
	case 43:
		in.Config = f.Bytes()
	case 47:
		in.HostTransfer = f.Bool()
	case 49, 52: // A replica group; a source and target pair.
		err = in.readPeers(f)
	case 65:
		in.SideEffect = f.Bool()
	case 77:
		in.Typed = f.Int() == typedFFI
	case 87: // A list of replica groups.
		err = wire.Read(f.Bytes(), func(group wire.Field) error {
			if group.Number != 1 {
				return nil
			}
			return in.readPeers(group)
		})
	}
	return err
}

func (in *Instruction) readPeers(group wire.Field) error {
	peers, err := intsIn(group.Bytes(), 1, 2)
	in.Peers = append(in.Peers, peers...)
	return err
}
