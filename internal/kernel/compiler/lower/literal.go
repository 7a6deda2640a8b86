package lower

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

func (f *frame) conversion(e *ast.CallExpr) value {
	to, arg := f.shapeOfExpr(e), e.Args[0]
	if c := f.Info.Types[arg].Value; c != nil && to.kind <= complexNumber && (to.unit.IsFloat() || c.Kind() != constant.Float) {
		return to.constant(c)
	}
	isUnsafe := func(s *shape) bool { return types.Identical(s.goType.Underlying(), types.Typ[types.UnsafePointer]) }
	switch x := f.operand(arg); {
	case x.shape == nil || to.kind == boxed:
		return f.assignable(x, to)
	case to.kind <= complexNumber && x.kind == pointer:
		f.refuse(e.Pos(), "package unsafe", usePlain)
	case to.kind <= complexNumber:
		return convertAll(to.unit, x.value)
	case x.kind == slice && (to.kind == array || to.kind == pointer):
		whole := to
		if to.kind == pointer {
			whole = to.element()
		}
		f.check(ir.Index(whole.length), ir.New(ir.Add, x.value[sliceLen], ir.Index(1)), manifest.SliceOrder, e.Pos(), e)
		if to.kind == pointer {
			return x.value[:1]
		}
		return place{shape: to, address: f.share(x.value[sliceData])}.read()
	case to.kind == pointer && (x.kind != pointer || isUnsafe(x.shape) && !isUnsafe(to)):
		f.refuse(e.Pos(), "package unsafe", usePlain)
	case to.kind == text && x.kind == scalar:
		return f.support("Encode", nil, convertAll(ir.U64, x.value))[:sliceCap]
	case to.kind != x.kind && to.element().unit == ir.U8 && x.element().unit == ir.U8:
		return f.support("Join", nil, x.value[:sliceCap], f.text(""))[:to.scalars]
	case to.kind != x.kind:
		f.refuse(e.Pos(), "a conversion between a string and []rune", "range over the string")
	default:
		return x.value
	}
	return f.unknown(to)
}

// reinterpreted returns the value of *(*T)(unsafe.Pointer(p)) if p points to a number of T's size, and else nil.
func (f *frame) reinterpreted(e ast.Expr) ir.Expr {
	star, ok := e.(*ast.StarExpr)
	if !ok {
		return nil
	}
	address := star.X
	for range 2 {
		call, ok := ast.Unparen(address).(*ast.CallExpr)
		if !ok || !f.Info.Types[call.Fun].IsType() {
			return nil
		}
		address = call.Args[0]
	}
	number := func(s *shape) bool { return s.kind == scalar && s.unit != ir.Bool }
	to, from := f.shapeOfExpr(e), f.shapeOfExpr(address)
	if _, typed := from.goType.Underlying().(*types.Pointer); !typed || !number(to) || !number(from.element()) || to.size != from.element().size {
		return nil
	}
	x := f.follow(f.place(address)).read()[0]
	if to.unit.IsFloat() == x.Type().IsFloat() {
		return ir.To(to.unit, x)
	}
	return ir.Reinterpret(to.unit, x)
}

func (f *frame) literal(e *ast.CompositeLit) value {
	s := f.shapeOfExpr(e)
	if s.kind == pointer { // The & may be left out inside another literal.
		return value{f.store(s.element().goTypeName(), s.element(), f.composite(e, s.element()), usage{addressed: true}).address}
	}
	return f.composite(e, s)
}

func (f *frame) composite(e *ast.CompositeLit, s *shape) value {
	if s.kind == foreign {
		f.refuseForeign(e.Pos(), s)
		return f.unknown(s)
	}
	partShape := func(i int) *shape {
		if s.kind == record {
			return s.fields[i].shape
		}
		return s.element()
	}
	var indices []int
	parts := map[int]value{}
	next, count := 0, 0
	for _, element := range e.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if element = pair.Value; s.kind == record {
				next = slices.IndexFunc(s.fields, func(f field) bool { return f.name == types.ExprString(pair.Key) })
			} else {
				next = int(constantOf(ir.I64, f.Info.Types[pair.Key].Value).Int())
			}
		}
		indices, parts[next] = append(indices, next), f.valueAs(element, partShape(next))
		next++
		count = max(count, next)
	}
	if s.kind == slice {
		start, length := f.allocate("literal", s.element(), ir.Index(count)), ir.Index(count)
		for _, i := range indices {
			f.initialize(s.element().item(start, ir.Index(i), length), parts[i])
		}
		return value{start, length, length}
	}
	if s.large() {
		whole := f.newPlace("literal", s)
		for _, i := range indices {
			if s.kind == record {
				f.initialize(whole.field(i), parts[i])
			} else {
				f.initialize(s.element().item(whole.address, ir.Index(i), ir.Index(s.length)), parts[i])
			}
		}
		return f.own(whole)
	}
	var v value
	for i := range s.length + len(s.fields) {
		if parts[i] == nil {
			parts[i] = f.zero(partShape(i))
		}
		v = append(v, parts[i]...)
	}
	return v
}
