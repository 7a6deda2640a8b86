package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

// nameOf returns the identifier by which e names a function, with any package and type arguments left out.
func nameOf(e ast.Expr) *ast.Ident {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return e.Sel
	case *ast.IndexExpr:
		return nameOf(e.X)
	case *ast.IndexListExpr:
		return nameOf(e.X)
	}
	return nil
}

// namedFunc returns the declared function, not a method, that e names, or nil.
func (f *frame) namedFunc(e ast.Expr) *callee {
	if fn, ok := f.Info.Uses[nameOf(e)].(*types.Func); ok && fn.Signature().Recv() == nil {
		return &callee{fn, f.list(f.Info.Instances[nameOf(e)].TypeArgs)}
	}
	return nil
}

func (f *frame) isMethod(e ast.Expr) bool {
	selector, ok := ast.Unparen(e).(*ast.SelectorExpr)
	return ok && f.Info.Selections[selector] != nil && f.Info.Selections[selector].Kind() == types.MethodVal
}

func (f *frame) call(call *ast.CallExpr) []value {
	if name := f.builtinOf(call); name != "" {
		return f.builtin(name, call)
	}
	named := f.namedFunc(call.Fun)
	if named != nil {
		if results, ok := f.special(named, call); ok {
			return results
		}
	}
	f.hoist(append([]ast.Expr{call.Fun}, call.Args...)...)
	defer f.at(call.Lparen)()
	switch {
	case named != nil:
		params, _ := f.shapesOfCallee(*named)
		return f.invoke(*named, f.arguments(call, params, named.Signature().Variadic()), call.Pos())
	case f.isMethod(call.Fun):
		selector := ast.Unparen(call.Fun).(*ast.SelectorExpr)
		m := f.method(f.place(selector.X), f.Info.Uses[selector.Sel], call.Pos())
		return f.invokeMethod(m, f.arguments(call, f.shapesOf(m.Signature().Params()), m.Signature().Variadic()), call.Pos())
	}
	s := f.shapeOfExpr(call.Fun)
	params, results := f.shapesOf(s.signature().Params()), f.shapesOf(s.signature().Results())
	args := slices.Insert(f.arguments(call, params, s.signature().Variadic()), 0, f.value(call.Fun))
	return f.emitCall(f.callDispatcher(s), slices.Insert(params, 0, s), args, results, f.step(call.Pos(), types.ExprString(call.Fun)))
}

// arguments returns a value for each parameter.
func (f *frame) arguments(call *ast.CallExpr, params []*shape, variadic bool) (args []value) {
	given, fixed := f.operands(call.Args), len(params)
	if variadic && !call.Ellipsis.IsValid() {
		fixed--
	}
	for i, x := range given[:fixed] {
		args = append(args, f.assignable(x, params[i]))
	}
	if fixed == len(params) {
		return args
	}
	if len(given) == fixed {
		return append(args, f.zero(params[fixed]))
	}
	element, count := params[fixed].element(), ir.Index(len(given)-fixed)
	start := f.allocate("arguments", element, count)
	for i, x := range given[fixed:] {
		f.initialize(element.item(start, ir.Index(i), count), f.assignable(x, element))
	}
	return append(args, value{start, count, count})
}

func (f *frame) step(pos token.Pos, name string) []ir.Step {
	if !pos.IsValid() {
		return nil
	}
	if strings.HasPrefix(name, "(func(") {
		name = "a function literal"
	}
	return []ir.Step{{Pos: f.Position(pos), Callee: name}}
}

// invoke calls a declared function, or a method whose receiver is the first argument.
func (f *frame) invoke(c callee, args []value, pos token.Pos) []value {
	if results, ok := f.native(c, args, pos); ok {
		return results
	}
	name := c.Pkg().Name() + "." + c.Name()
	if c.Pkg().Path() == "math" && f.KernelFunc(c.Name()) != nil {
		c, f.fn.Inexact = callee{f.KernelFunc(c.Name()), []types.Type{types.Typ[types.Float64]}}, true
	}
	params, results := f.shapesOfCallee(c)
	switch decl, ok := f.DeclOf(c.Func); {
	case !ok || decl.File.Package.Opaque():
		f.refuse(pos, name, "it needs I/O, goroutines or reflection; "+usePlain)
	case decl.Node.(*ast.FuncDecl).Body == nil:
		f.refuse(pos, name, "it has no body in Go; "+usePlain)
	default:
		if decl.File.Package == f.Root {
			name = c.Name()
		}
		return f.emitCall(f.function(c, f.fn.Fast, called), params, args, results, f.step(pos, name))
	}
	var unknown []value
	for _, s := range results {
		unknown = append(unknown, f.unknown(s))
	}
	return unknown
}

// support calls a function of package support that has one result.
func (f *frame) support(name string, typeArgs []types.Type, args ...value) value {
	return f.invoke(callee{f.Support(name), typeArgs}, args, token.NoPos)[0]
}

// emitCall gives the callee a copy of its own of each large argument.
func (b *builder) emitCall(fn *ir.Func, params []*shape, args []value, results []*shape, chain []ir.Step) []value {
	call := &ir.Call{Func: fn, Chain: chain}
	for i, arg := range args {
		if params[i].large() {
			arg = b.store("t", params[i], arg, usage{}).read()
		}
		call.Args = append(call.Args, arg...)
	}
	values := make([]value, len(results))
	for i, s := range results {
		if s.large() {
			values[i] = b.zero(s)
			call.Args = append(call.Args, values[i]...)
			continue
		}
		for _, l := range s.flat {
			result := &ir.Var{Name: l.nameIn(fn.Name), T: l.t}
			call.Results, values[i] = append(call.Results, result), append(values[i], result)
		}
	}
	b.emit(call)
	return values
}

// boundMethod is a method with the receiver that it takes, which is a box if the method is an interface's.
type boundMethod struct {
	*types.Func
	receiver operand
}

// method finds a method of what is at p, through embedded fields and pointers.
func (f *frame) method(p place, declared types.Object, pos token.Pos) boundMethod {
	found, index, _ := types.LookupFieldOrMethod(p.goType, true, declared.Pkg(), declared.Name())
	p = f.path(p, index[:len(index)-1])
	switch takesPointer := source.HasPointerReceiver(found); {
	case takesPointer && p.kind != pointer:
		p = f.shapeOfConcrete(types.NewPointer(p.goType)).holding(value{f.mustBeInMemory(p, pos)})
	case !takesPointer && p.kind == pointer:
		p = f.follow(p)
	}
	return boundMethod{found.(*types.Func), operand{p.shape, p.read()}}
}

func (f *frame) invokeMethod(m boundMethod, args []value, pos token.Pos) []value {
	args = slices.Insert(args, 0, m.receiver.value)
	if m.receiver.kind == boxed {
		params := slices.Insert(f.shapesOf(m.Signature().Params()), 0, m.receiver.shape)
		return f.emitCall(f.methodDispatcher(m.receiver.shape, m.Func), params, args, f.shapesOf(m.Signature().Results()), f.step(pos, m.Name()))
	}
	owner := m.receiver.shape
	if owner.kind == pointer {
		owner = owner.element()
	}
	return f.invoke(callee{m.Func, slices.Collect(types.Unalias(owner.goType).(*types.Named).TypeArgs().Types())}, args, pos)
}
