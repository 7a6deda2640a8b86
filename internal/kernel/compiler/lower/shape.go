package lower

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

type kind uint8

// The kinds, and the scalars that a value of each has.
const (
	scalar        kind = iota
	complexNumber      // the real and the imaginary part
	pointer            // an address
	text               // an address and a length
	slice              // an address, a length and a capacity
	function           // a tag for the code, and the address of what it has captured
	boxed              // an interface: a tag for the type, and the value if it is a pointer, or else its address
	array
	record
	foreign // a map or a channel, on which nothing can be done
)

// The parts of a slice.
const (
	sliceData = iota
	sliceLen
	sliceCap
)

// maxScalars is the most that a value is split into. One that has more is the address of its memory.
const maxScalars = 32

// shape is how a Go type is held. Its memory is laid out as Go's is, but that a function takes two words.
type shape struct {
	lowerer *lowerer
	goType  types.Type
	kind    kind
	// unit is the type of all its scalars, or Raw if they differ.
	unit        ir.Type
	size, align int
	// scalars counts all of them, and flat describes them unless they are too many.
	scalars int
	flat    []leaf
	length  int // of an array
	fields  []field
	// refers says that a value may lead to other memory.
	refers bool
}

type field struct {
	*shape
	name   string
	offset int
}

// leaf is one scalar of a value.
type leaf struct {
	t      ir.Type
	offset int
	// path and part give its name, as in len(x.rows).
	path, part string
}

func (l leaf) nameIn(whole string) string {
	if l.part == "" {
		return whole + l.path
	}
	return l.part + "(" + whole + l.path + ")"
}

var basicTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Float32: ir.F32, types.Float64: ir.F64, types.Complex64: ir.F32, types.Complex128: ir.F64,
	types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64, types.Int: ir.I64,
	types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64, types.Uint: ir.U64, types.Uintptr: ir.U64,
}

func (f *frame) shapeOf(t types.Type) *shape { return f.shapeOfConcrete(f.concrete(t)) }

func (f *frame) shapeOfExpr(e ast.Expr) *shape { return f.shapeOf(f.Info.TypeOf(e)) }

func (l *lowerer) basic(kind types.BasicKind) *shape { return l.shapeOfConcrete(types.Typ[kind]) }

func (l *lowerer) shapesOf(tuple *types.Tuple) (shapes []*shape) {
	for v := range tuple.Variables() {
		shapes = append(shapes, l.shapeOfConcrete(v.Type()))
	}
	return shapes
}

// shapeOfConcrete returns the same shape for identical types.
func (l *lowerer) shapeOfConcrete(t types.Type) *shape {
	t = types.Default(t)
	if known, ok := l.shapes.At(t).(*shape); ok {
		return known
	}
	s := &shape{lowerer: l, goType: t, kind: foreign, unit: ir.Raw, align: 1}
	word := func(part string) leaf { return leaf{t: ir.I64, part: part} }
	address := leaf{t: ir.Addr}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		switch number, ok := basicTypes[t.Kind()]; {
		case t.Info()&types.IsComplex != 0:
			s.consistOf(complexNumber, leaf{t: number, part: "real"}, leaf{t: number, part: "imag"})
		case ok:
			s.consistOf(scalar, leaf{t: number})
		case t.Info()&types.IsString != 0:
			s.consistOf(text, address, word("len"))
		default:
			s.consistOf(pointer, address)
		}
	case *types.Pointer:
		s.consistOf(pointer, address)
	case *types.Slice:
		s.consistOf(slice, address, word("len"), word("cap"))
	case *types.Signature:
		s.consistOf(function, word("code"), address)
	case *types.Interface:
		s.consistOf(boxed, word("type"), address)
	case *types.Array:
		s.repeat(l.shapeOfConcrete(t.Elem()), int(t.Len()))
	case *types.Struct:
		s.join(slices.Collect(t.Fields()))
	default:
		s.consistOf(foreign, address)
	}
	l.shapes.Set(t, s)
	return s
}

func (s *shape) consistOf(k kind, leaves ...leaf) {
	s.kind, s.unit, s.align, s.scalars, s.refers = k, leaves[0].t, leaves[0].t.Size(), len(leaves), k > complexNumber
	for _, l := range leaves {
		if l.offset = s.size; l.t != s.unit {
			s.unit = ir.Raw
		}
		s.flat, s.size = append(s.flat, l), s.size+l.t.Size()
	}
}

func (s *shape) include(part *shape, path string, offset int) {
	for _, l := range part.flat {
		s.flat = append(s.flat, leaf{l.t, offset + l.offset, path + l.path, l.part})
	}
}

func (s *shape) repeat(element *shape, length int) {
	s.kind, s.length, s.unit, s.align, s.refers = array, length, element.unit, element.align, element.refers
	s.size, s.scalars = length*element.size, length*element.scalars
	for i := 0; i < length && s.scalars > 0 && !s.large(); i++ {
		s.include(element, fmt.Sprintf("[%d]", i), i*element.size)
	}
}

func (s *shape) join(fields []*types.Var) {
	roundUp := func(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
	s.kind = record
	for i, v := range fields {
		part := s.lowerer.shapeOfConcrete(v.Type())
		offset := roundUp(s.size, part.align)
		if part.size > 0 && s.size == 0 {
			s.unit = part.unit
		} else if part.unit != s.unit {
			s.unit = ir.Raw
		}
		s.fields = append(s.fields, field{part, v.Name(), offset})
		s.include(part, "."+v.Name(), offset)
		s.size, s.align, s.scalars, s.refers = offset+part.size, max(s.align, part.align), s.scalars+part.scalars, s.refers || part.refers
		if i == len(fields)-1 && part.size == 0 && s.size > 0 {
			s.size++ // Go keeps the address of a last, empty field inside the struct.
		}
	}
	s.size = roundUp(s.size, s.align)
}

func (s *shape) large() bool { return s.scalars > maxScalars }

// leaves describes the scalars of a value.
func (s *shape) leaves() []leaf {
	if s.large() {
		return []leaf{{t: ir.Addr}}
	}
	return s.flat
}

// units returns the size in memory, in its unit.
func (s *shape) units() int { return s.size / s.unit.Size() }

// element returns what a pointer, a string, a slice or an array holds.
func (s *shape) element() *shape {
	if holder, ok := s.goType.Underlying().(interface{ Elem() types.Type }); ok {
		return s.lowerer.shapeOfConcrete(holder.Elem())
	}
	return s.lowerer.basic(types.Uint8)
}

func (s *shape) signature() *types.Signature { return s.goType.Underlying().(*types.Signature) }

func (s *shape) hasArray() bool {
	return s.kind == array || slices.ContainsFunc(s.fields, func(f field) bool { return f.hasArray() })
}

// value is a Go value as the scalars that [shape.leaves] describes.
type value []ir.Expr

func constantOf(t ir.Type, v constant.Value) ir.Const {
	var x float64
	switch t {
	case ir.Bool:
		return ir.Truth(constant.BoolVal(v))
	case ir.F32:
		narrow, _ := constant.Float32Val(constant.ToFloat(v))
		x = float64(narrow)
	case ir.F64:
		x, _ = constant.Float64Val(constant.ToFloat(v))
	default:
		if n, ok := constant.Int64Val(constant.ToInt(v)); ok {
			return ir.Int(t, n)
		}
		n, _ := constant.Uint64Val(constant.ToInt(v))
		return ir.Int(t, int64(n))
	}
	if x == 0 {
		return ir.Zero(t) // A constant is never -0.
	}
	return ir.Float(t, x)
}

func (s *shape) constant(v constant.Value) value {
	switch s.kind {
	case complexNumber:
		return value{constantOf(s.unit, constant.Real(v)), constantOf(s.unit, constant.Imag(v))}
	case text:
		return s.lowerer.text(constant.StringVal(v))
	}
	return value{constantOf(s.unit, v)}
}

func (l *lowerer) text(s string) value {
	if l.texts[s] == nil {
		l.texts[s] = &ir.Var{Name: "text", T: ir.U8, Kind: ir.Table, Extent: ir.Index(len(s)), Values: []ir.Expr{}}
		for _, b := range []byte(s) {
			l.texts[s].Values = append(l.texts[s].Values, ir.Int(ir.U8, int64(b)))
		}
	}
	return value{ir.AddressOf(l.texts[s], ir.Index(0)), ir.Index(len(s))}
}
