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

const (
	scalar kind = iota
	slice
	array
	record // a struct, or the results of a call
)

// shape is a Go type with its type parameters filled in.
type shape struct {
	kind    kind
	t       ir.Type // of a scalar, or of a slice's elements
	element *shape  // of an array
	length  int
	fields  []*shape
	names   []string
}

// The parts of a slice. Slicing changes only integers, so the optimizer can see what memory is meant.
const (
	sliceBase = iota
	sliceOffset
	sliceLen
	sliceCap
)

var basicTypes = map[types.BasicKind]ir.Type{
	types.Bool: ir.Bool, types.Float32: ir.F32, types.Float64: ir.F64,
	types.Int8: ir.I8, types.Int16: ir.I16, types.Int32: ir.I32, types.Int64: ir.I64, types.Int: ir.I64,
	types.Uint8: ir.U8, types.Uint16: ir.U16, types.Uint32: ir.U32, types.Uint64: ir.U64, types.Uint: ir.U64, types.Uintptr: ir.U64,
}

func scalarShape(t ir.Type) *shape { return &shape{kind: scalar, t: t} }

func (f *frame) shapeOf(t types.Type) *shape {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		return f.typeArgs[param]
	}
	switch t := types.Default(t).Underlying().(type) {
	case *types.Basic:
		return scalarShape(basicTypes[t.Kind()])
	case *types.Slice:
		if element := f.shapeOf(t.Elem()); element.kind == scalar {
			return &shape{kind: slice, t: element.t}
		}
	case *types.Array:
		if element := f.shapeOf(t.Elem()); !element.has(slice) {
			return &shape{kind: array, element: element, length: int(t.Len())}
		}
	case *types.Struct:
		return f.recordOf(slices.Collect(t.Fields()))
	case *types.Tuple:
		return f.recordOf(slices.Collect(t.Variables()))
	}
	panic(f.refusal(f.decl.Pos(), "a kernel cannot use %v with these type arguments; use numbers", t))
}

func (f *frame) recordOf(fields []*types.Var) *shape {
	s := &shape{kind: record}
	for _, field := range fields {
		s.fields, s.names = append(s.fields, f.shapeOf(field.Type())), append(s.names, field.Name())
	}
	return s
}

func (f *frame) shapeOfExpr(e ast.Expr) *shape { return f.shapeOf(f.Info.TypeOf(e)) }

func (s *shape) has(k kind) bool {
	return s.kind == k || s.kind == array && s.element.has(k) || slices.ContainsFunc(s.fields, func(field *shape) bool { return field.has(k) })
}

// String tells apart any two shapes, and is part of a C name.
func (s *shape) String() string {
	switch s.kind {
	case scalar:
		return s.t.String()
	case slice:
		return "slice_" + s.t.String()
	case array:
		return fmt.Sprintf("array%d_%v", s.length, s.element)
	}
	text := fmt.Sprint("struct", len(s.fields))
	for _, field := range s.fields {
		text += "_" + field.String()
	}
	return text
}

// leaf describes one variable of those that hold a value. An array of structs is one array for each field.
type leaf struct {
	suffix string
	t      ir.Type
	kind   ir.Kind
	count  int
}

func (s *shape) leaves() (leaves []leaf) {
	switch s.kind {
	case scalar:
		return []leaf{{"", s.t, ir.Scalar, 1}}
	case slice:
		return []leaf{{"", s.t, ir.Pointer, 1}, {"_at", ir.I64, ir.Scalar, 1}, {"_len", ir.I64, ir.Scalar, 1}, {"_cap", ir.I64, ir.Scalar, 1}}
	case array:
		for _, l := range s.element.leaves() {
			leaves = append(leaves, leaf{l.suffix, l.t, ir.Array, l.count * s.length})
		}
	}
	for i, field := range s.fields {
		for _, l := range field.leaves() {
			if s.names[i] != "" {
				l.suffix = "_" + s.names[i] + l.suffix
			}
			leaves = append(leaves, l)
		}
	}
	return leaves
}

// size returns the length of a value.
func (s *shape) size() (n int) {
	for _, l := range s.leaves() {
		n += l.count
	}
	return n
}

// value is a Go value as scalars: the fields or elements in order, and a slice as its four parts.
type value []ir.Expr

func (s *shape) zero() (v value) {
	switch s.kind {
	case scalar:
		return value{ir.Zero(s.t)}
	case slice:
		return value{ir.Nil(s.t), ir.Index(0), ir.Index(0), ir.Index(0)}
	case array:
		return slices.Repeat(s.element.zero(), s.length)
	}
	for _, field := range s.fields {
		v = append(v, field.zero()...)
	}
	return v
}

// split returns the fields of a record's value.
func (s *shape) split(v value) (fields []value) {
	for _, field := range s.fields {
		fields, v = append(fields, v[:field.size()]), v[field.size():]
	}
	return fields
}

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
