package lower

import (
	"go/ast"
	"go/types"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// builtinOf returns the name of the built-in function that is called, if it is one.
func (f *frame) builtinOf(call *ast.CallExpr) string {
	if builtin, ok := f.Info.Uses[nameOf(call.Fun)].(*types.Builtin); ok {
		return builtin.Name()
	}
	return ""
}

func (f *frame) builtin(name string, call *ast.CallExpr) []value {
	switch name {
	case "panic": // The Go function will evaluate the argument.
		f.leaveToGo(ir.True, types.ExprString(call))
		return nil
	case "Sizeof":
		return []value{{ir.Int(ir.U64, int64(f.shapeOfExpr(call.Args[0]).size))}}
	}
	f.hoist(call.Args...)
	switch name {
	case "new":
		return []value{{f.newValue(f.shapeOfExpr(call).element(), call.Args[0])}}
	case "make":
		if s := f.shapeOfExpr(call); s.kind == slice {
			return []value{f.makeSlice(s.element(), call)}
		}
	case "len", "cap":
		if s := f.shapeOfExpr(call.Args[0]); s.kind == pointer {
			return []value{{ir.Index(s.element().length)}}
		} else if s.kind == array {
			return []value{{ir.Index(s.length)}}
		} else if s.kind != foreign {
			return []value{{f.value(call.Args[0])[map[string]int{"len": sliceLen, "cap": sliceCap}[name]]}}
		}
	case "append", "copy", "clear", "min", "max", "complex", "real", "imag":
		if args := f.operands(call.Args); args[0].kind != foreign && (args[0].kind != text || name != "min" && name != "max") {
			return f.onValues(name, args, call)
		}
	}
	if len(call.Args) > 0 && f.shapeOfExpr(call.Args[0]).kind == foreign {
		f.refuseForeign(call.Pos(), f.shapeOfExpr(call.Args[0]))
	} else {
		f.refuse(call.Pos(), types.ExprString(call.Fun), usePlain)
	}
	var results []value
	for _, s := range f.shapesOfExpr(call) {
		results = append(results, f.unknown(s))
	}
	return results
}

func (f *frame) onValues(name string, args []operand, call *ast.CallExpr) []value {
	first := args[0].value
	switch name {
	case "append":
		return []value{f.append(args[0], args[1:], call)}
	case "copy":
		count := f.freeze("count", ir.New(ir.Min, first[sliceLen], args[1].value[sliceLen]))
		f.move(args[0].element(), first[sliceData], args[1].value[sliceData], count, call.Pos())
		return []value{{count}}
	case "clear":
		f.move(args[0].element(), first[sliceData], nil, first[sliceLen], call.Pos())
		return nil
	case "complex":
		return []value{convertAll(f.shapeOfExpr(call).unit, value{first[0], args[1].value[0]})}
	case "real":
		return []value{first[:1]}
	case "imag":
		return []value{first[1:]}
	}
	result := first[0]
	for _, arg := range args[1:] {
		result = ir.New(ir.Code(name), result, arg.value[0])
	}
	return []value{{result}}
}

func (f *frame) newValue(s *shape, arg ast.Expr) ir.Expr {
	if f.Info.Types[arg].IsType() {
		return f.newPlace(s.goTypeName(), s).address
	}
	return f.store(s.goTypeName(), s, f.valueAs(arg, s), usage{addressed: true}).address
}

func (f *frame) makeSlice(element *shape, call *ast.CallExpr) value {
	length := f.freeze("len", ir.To(ir.I64, f.scalar(call.Args[1])))
	capacity := length
	if len(call.Args) > 2 {
		capacity = f.freeze("cap", ir.To(ir.I64, f.scalar(call.Args[2])))
		f.leaveToGo(ir.New(ir.Gt, length, capacity), types.ExprString(call))
	}
	f.leaveToGo(ir.New(ir.Lt, length, ir.Index(0)), types.ExprString(call))
	// No arena is this large, and the size in bytes cannot wrap.
	f.check(capacity, ir.Index(1<<60/max(element.size, 1)), manifest.Memory, call.Pos(), call)
	return value{f.allocate(types.ExprString(call), element, capacity), length, capacity}
}

func (f *frame) append(to operand, more []operand, call *ast.CallExpr) value {
	element := to.element()
	old := f.keep(to.shape, to.value)
	var count ir.Expr = ir.Index(len(more))
	values := make([]value, len(more))
	for i, x := range more {
		if call.Ellipsis.IsValid() {
			values[i] = f.keep(to.shape, f.assignable(x, to.shape))
			count = values[i][sliceLen]
		} else {
			values[i] = f.keep(element, f.assignable(x, element))
		}
	}
	length := f.freeze("len", ir.New(ir.Add, old[sliceLen], count))
	result := f.store(types.ExprString(call.Args[0]), to.shape, old, usage{assigned: true})
	f.choose(ir.New(ir.Gt, length, old[sliceCap]), func() {
		f.write(result, f.support("Grow", []types.Type{element.goType}, old, value{length}), call.Pos())
	}, nil)
	for i, v := range values {
		end := element.item(result.parts[sliceData], ir.New(ir.Add, old[sliceLen], ir.Index(i)), length)
		if call.Ellipsis.IsValid() {
			f.move(element, end.address, v[sliceData], count, call.Pos())
		} else {
			f.write(end, v, call.Pos())
		}
	}
	return value{result.parts[sliceData], length, result.parts[sliceCap]}
}
