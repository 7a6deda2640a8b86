package check

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/signature"
)

// maxPacked is the largest fixed core that the run time repeats in memory when it is broadcast, so that
// vector code can count on the distance between members.
const maxPacked = 16

// readType fills in what follows from the parameter's type.
func (p *Param) readType(t types.Type) error {
	p.Element = t
	if slice, ok := t.Underlying().(*types.Slice); ok {
		p.Element, p.Slice = slice.Elem(), true
	}
	count, err := p.countNumbers(p.Element)
	if err != nil {
		return fmt.Errorf("%s has the type %s, %w", p.Name, typeName(t), err)
	}
	switch p.Element.Underlying().(type) {
	case *types.Array, *types.Struct:
		p.Width = count
	}
	return nil
}

func typeName(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

// countNumbers also sets p.Number. Numbers of one type lie in Go's memory with no gaps, as they do in XLA's.
func (p *Param) countNumbers(t types.Type) (count int, err error) {
	switch u := t.Underlying().(type) {
	case *types.Array:
		count, err = p.countNumbers(u.Elem())
		count *= int(u.Len())
	case *types.Struct:
		for field := range u.Fields() {
			n, err := p.countNumbers(field.Type())
			if err != nil {
				return 0, err
			}
			count += n
		}
	default:
		switch number := numberType(t); {
		case number == nil:
			return 0, fmt.Errorf("and XLA has no array of %s; use numbers, bools, arrays or structs of them, or a slice of one of these", typeName(t))
		case p.Number == nil:
			p.Number = t
		case !types.Identical(number, numberType(p.Number)):
			return 0, fmt.Errorf("which holds both %s and %s, and an array of XLA's has one type; give each its own parameter", typeName(p.Number), typeName(t))
		}
		return 1, nil
	}
	if err == nil && count == 0 {
		err = fmt.Errorf("in which %s holds no number", typeName(t))
	}
	return count, err
}

// numberType returns the type parameter or the built-in number or bool that t is, or else nil.
func numberType(t types.Type) types.Type {
	if param, ok := types.Unalias(t).(*types.TypeParam); ok {
		return param
	}
	if basic, ok := t.Underlying().(*types.Basic); ok && basic.Info()&(types.IsNumeric|types.IsBoolean) != 0 {
		return types.Typ[basic.Kind()]
	}
	return nil
}

// NumberIn returns the built-in type of the parameter's numbers, in one instance of the kernel.
func (p *Param) NumberIn(instance []*types.Basic) *types.Basic {
	if param, ok := numberType(p.Number).(*types.TypeParam); ok {
		return instance[param.Index()]
	}
	return numberType(p.Number).(*types.Basic)
}

// fits reports whether the parameter can hold one member of an array with that core.
func (p *Param) fits(core signature.Core) bool {
	switch {
	case p.Width == 0:
		return p.Slice == (len(core) > 0)
	case !p.Slice:
		size, fixed := fixedSize(core)
		return fixed && size == p.Width
	}
	for first := range len(core) + 1 {
		if size, fixed := fixedSize(core[first:]); fixed && size == p.Width {
			return len(core) > 0
		}
	}
	return false
}

func fixedSize(core signature.Core) (size int, fixed bool) {
	size = 1
	for _, axis := range core {
		n, err := strconv.Atoi(axis)
		if err != nil {
			return 0, false
		}
		size *= n
	}
	return size, true
}

var numberNames = map[types.BasicKind]string{
	types.Bool: "bool", types.Float32: "f32", types.Float64: "f64", types.Complex64: "c64", types.Complex128: "c128",
	types.Int8: "i8", types.Int16: "i16", types.Int32: "i32", types.Int64: "i64", types.Int: "i64",
	types.Uint8: "u8", types.Uint16: "u16", types.Uint32: "u32", types.Uint64: "u64", types.Uint: "u64", types.Uintptr: "u64",
}

// Describe returns what the manifest says of a parameter before the function's body is known.
func (k *Kernel) Describe(p *Param, instance []*types.Basic) manifest.Param {
	described := manifest.Param{
		Name: p.Name, Role: p.Role, Type: numberNames[p.NumberIn(instance).Kind()], Width: p.Width, Slice: p.Slice,
		Field: max(slices.Index(k.Fields, p), 0), Rank: len(p.Core),
	}
	switch size, fixed := fixedSize(p.Core); {
	case p.Role == manifest.Dimension:
		described.Field = slices.IndexFunc(k.Fields, func(operand *Param) bool { return slices.Contains(operand.Core, p.Name) })
		core := k.Fields[described.Field].Core
		described.Rank = len(core) - slices.Index(core, p.Name)
	case !k.Launch && p.Role != manifest.Attribute:
		described.Packed = fixed && size <= maxPacked
	}
	return described
}
