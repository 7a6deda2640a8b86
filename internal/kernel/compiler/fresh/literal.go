package fresh

import (
	"go/ast"
	"go/constant"
	"go/types"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/digest"
)

// literalDigest returns what digest.Place.Value gives for the value of e in a variable of type t, if e holds
// only constants. A nil e is the zero value.
func literalDigest(info *types.Info, place digest.Place, t types.Type, e ast.Expr) (sum uint64, ok bool) {
	if e == nil {
		return 0, true
	}
	if basic, isBasic := t.Underlying().(*types.Basic); isBasic && info.Types[e].Value != nil {
		return constantDigest(place, basic, info.Types[e].Value), true
	}
	literal, ok := ast.Unparen(e).(*ast.CompositeLit)
	if !ok {
		return 0, false
	}
	index, length := 0, 0
	for _, element := range literal.Elts {
		var key ast.Expr
		if pair, keyed := element.(*ast.KeyValueExpr); keyed {
			key, element = pair.Key, pair.Value
		}
		var elementType types.Type
		switch t := t.Underlying().(type) {
		case *types.Struct:
			if key != nil {
				index = slices.IndexFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return f.Name() == types.ExprString(key) })
			}
			if index < 0 || t.Field(index).Name() == "_" {
				return 0, false
			}
			elementType = t.Field(index).Type()
		case *types.Array, *types.Slice:
			if key != nil {
				position, _ := constant.Int64Val(constant.ToInt(info.Types[key].Value))
				index = int(position)
			}
			elementType = t.(interface{ Elem() types.Type }).Elem()
		default:
			return 0, false
		}
		part, ok := literalDigest(info, place.At(index), elementType, element)
		if !ok {
			return 0, false
		}
		sum, index, length = sum+part, index+1, max(length, index+1)
	}
	if _, isSlice := t.Underlying().(*types.Slice); isSlice {
		sum += place.At(digest.Length).Bits(uint64(length))
	}
	return sum, true
}

func constantDigest(place digest.Place, t *types.Basic, value constant.Value) uint64 {
	float := func(v constant.Value) float64 {
		x, _ := constant.Float64Val(v)
		if t.Kind() == types.Float32 || t.Kind() == types.Complex64 {
			narrow, _ := constant.Float32Val(v)
			x = float64(narrow)
		}
		if x == 0 { // No constant is a negative zero.
			return 0
		}
		return x
	}
	switch info := t.Info(); {
	case info&types.IsFloat != 0:
		return place.Float(float(value))
	case info&types.IsComplex != 0:
		return place.Value(reflect.ValueOf(complex(float(constant.Real(value)), float(constant.Imag(value)))))
	case info&types.IsUnsigned != 0:
		bits, _ := constant.Uint64Val(constant.ToInt(value))
		return place.Bits(bits)
	case info&types.IsInteger != 0:
		signed, _ := constant.Int64Val(constant.ToInt(value))
		return place.Bits(uint64(signed))
	}
	return place.Value(reflect.ValueOf(constant.Val(value)))
}
