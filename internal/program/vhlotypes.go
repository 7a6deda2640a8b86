package program

import (
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// vhloFile reads the attributes and types of a portable artifact, each by its position in its table.
type vhloFile struct{ *bytecodeFile }

// kind is the dialect of an attribute or a type, and its code there.
type kind struct {
	dialect string
	code    uint64
}

var (
	builtinDictionary = kind{"builtin", 1}
	builtinString     = kind{"builtin", 2}
	builtinInteger    = kind{"builtin", 8}

	vhloArray      = kind{"vhlo", 1}
	vhloBoolean    = kind{"vhlo", 2}
	vhloAPIVersion = kind{"vhlo", 5}
	vhloDictionary = kind{"vhlo", 6}
	vhloInteger    = kind{"vhlo", 9}
	vhloString     = kind{"vhlo", 14}
	vhloTensor     = kind{"vhlo", 15}
	vhloType       = kind{"vhlo", 17}
	vhloBounds     = kind{"vhlo", 18}

	vhloComplexType       = kind{"vhlo", 1}
	vhloFunctionType      = kind{"vhlo", 8}
	vhloIndexType         = kind{"vhlo", 9}
	vhloTensorType        = kind{"vhlo", 20}
	vhloEncodedTensorType = kind{"vhlo", 21}
	vhloTupleType         = kind{"vhlo", 23}
)

var vhloElements = map[uint64]dtype.Type{
	0: dtype.Pred, 2: dtype.BF16, 3: dtype.F16, 4: dtype.F32, 5: dtype.F64, 6: dtype.F8E4M3FN, 7: dtype.F8E5M2,
	10: dtype.S4, 11: dtype.S8, 12: dtype.S16, 13: dtype.S32, 14: dtype.S64,
	15: dtype.U4, 16: dtype.U8, 17: dtype.U16, 18: dtype.U32, 19: dtype.U64, 22: dtype.Token,
	27: dtype.F8E4M3FNUZ, 28: dtype.F8E5M2FNUZ, 29: dtype.F8E4M3B11FNUZ, 31: dtype.S2, 32: dtype.U2,
	35: dtype.F8E4M3, 36: dtype.F8E3M4, 37: dtype.F4E2M1FN, 40: dtype.F8E8M0FNU,
}

// vhloProperties names the properties of the operations that matter here, in their stored order.
// It leaves out those after the last one that is read.
var vhloProperties = map[string][]string{
	"vhlo.func_v1":        {"arg_attrs", "function_type", "res_attrs", "sym_name", "sym_visibility"},
	"vhlo.call_v1":        {"callee"},
	"vhlo.composite_v1":   {"composite_attributes", "decomposition"},
	"vhlo.composite_v2":   {"composite_attributes", "decomposition"},
	"vhlo.custom_call_v1": {"api_version", "backend_config", "call_target_name", "called_computations", "has_side_effect"},
	"vhlo.custom_call_v2": {"api_version", "backend_config", "call_target_name", "called_computations", "has_side_effect"},
}

// open returns the kind of table[i], and a cursor on the rest of it.
func (s vhloFile) open(table []entry, i uint64) (kind, *cursor) {
	e := lookUp(s.bytecodeFile, table, i)
	c := s.cursor(e.data)
	if !e.encoded || s.dialects[e.dialect] != "vhlo" && s.dialects[e.dialect] != "builtin" {
		return kind{}, c
	}
	return kind{s.dialects[e.dialect], c.number()}, c
}

func (s vhloFile) array(attribute uint64) []uint64 {
	if k, c := s.open(s.attributes, attribute); k == vhloArray {
		return c.numbers()
	}
	return nil
}

func (s vhloFile) dictionary(attribute uint64) map[string]uint64 {
	entries := map[string]uint64{}
	if k, c := s.open(s.attributes, attribute); k == builtinDictionary || k == vhloDictionary {
		for range c.count() {
			name := s.text(c.number())
			entries[name] = c.number()
		}
	}
	return entries
}

// propertiesOf returns the attributes that are the properties of a VHLO operation.
func (s vhloFile) propertiesOf(op bytecodeOp) (attributes []uint64) {
	if op.hasProperties {
		for c := s.cursor(lookUp(s.bytecodeFile, s.properties, op.properties)); len(c.data) > 0 && !s.broken; {
			attributes = append(attributes, c.number())
		}
	}
	return attributes
}

// attributesOf returns the named properties of op and its other attributes.
func (s vhloFile) attributesOf(op bytecodeOp) map[string]uint64 {
	attributes := map[string]uint64{}
	if op.hasDictionary {
		attributes = s.dictionary(op.dictionary)
	}
	if names := vhloProperties[op.name]; names != nil && op.hasProperties {
		properties := s.propertiesOf(op)
		for i, name := range names {
			attributes[name] = lookUp(s.bytecodeFile, properties, uint64(i))
		}
	}
	return attributes
}

// functionType returns the types of a function's parameters and results.
func (s vhloFile) functionType(attribute uint64) (params, results []uint64) {
	k, c := s.open(s.attributes, attribute)
	if k == vhloType {
		k, c = s.open(s.types, c.number())
	}
	if k != vhloFunctionType {
		s.broken = true
	}
	return c.numbers(), c.numbers()
}

func (s vhloFile) text(attribute uint64) string {
	k, c := s.open(s.attributes, attribute)
	if k != vhloString && k != builtinString {
		s.broken = true
		return ""
	}
	return lookUp(s.bytecodeFile, s.strings, c.number())
}

// integer returns the value of an attribute of 32 or 64 bits, or 0.
func (s vhloFile) integer(attribute uint64) int {
	k, c := s.open(s.attributes, attribute)
	if k != builtinInteger && k != vhloInteger {
		return 0
	}
	c.number() // Its type.
	return int(c.signed())
}

func (s vhloFile) integerIn(attributes map[string]uint64, name string) int {
	if attribute, ok := attributes[name]; ok {
		return s.integer(attribute)
	}
	return 0
}

func (s vhloFile) shapes(types []uint64, depth int) []hlo.Shape {
	var shapes []hlo.Shape
	for _, i := range types {
		shape := s.tensor(i)
		if k, elements := s.open(s.types, i); k == vhloTupleType && depth == 0 {
			shape = hlo.Shape{Type: hlo.Tuple, Elements: s.shapes(elements.numbers(), depth+1)}
		}
		shapes = append(shapes, shape)
	}
	return shapes
}

// tensor reads a tensor type or a token type. Any other gives dtype.Invalid.
func (s vhloFile) tensor(i uint64) hlo.Shape {
	var bounds []int
	k, c := s.open(s.types, i)
	switch k {
	case vhloEncodedTensorType:
		if k, encoding := s.open(s.attributes, c.number()); k == vhloBounds {
			bounds = sizes(encoding)
		}
	case vhloTensorType:
	default:
		if s.element(i) == dtype.Token {
			return hlo.Shape{Type: dtype.Token}
		}
		return hlo.Shape{}
	}
	dims := sizes(c)
	return withBounds(hlo.Shape{Dims: dims, Type: s.element(c.number())}, bounds)
}

func sizes(c *cursor) []int {
	var dims []int
	for range c.count() {
		dims = append(dims, int(max(c.signed(), hlo.Unbounded)))
	}
	return dims
}

func (s vhloFile) element(i uint64) dtype.Type {
	k, c := s.open(s.types, i)
	if k == vhloComplexType {
		part, _ := s.open(s.types, c.number())
		return map[dtype.Type]dtype.Type{dtype.F32: dtype.C64, dtype.F64: dtype.C128}[vhloElements[part.code]]
	}
	if k.dialect != "vhlo" {
		return dtype.Invalid
	}
	return vhloElements[k.code]
}
