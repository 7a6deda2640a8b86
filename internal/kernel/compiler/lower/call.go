package lower

import (
	"fmt"
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

type funcKey struct {
	decl  *ast.FuncDecl
	types string
	fast  bool
}

type function struct {
	*ir.Func
	inexact bool
}

// functionExit is where a function's return statements go.
type functionExit struct {
	results *shape
	nesting int
	// direct holds the results if the function's only return is outside all branches and loops.
	direct   value
	returned bool
	// Otherwise they are assigned to variables, which start before the block that the label ends.
	label     *ir.Label
	variables place
	start     []ir.Stmt
}

// argumentsOf returns the receiver, if there is one, and the arguments.
func (l *lowerer) argumentsOf(call *ast.CallExpr) []ast.Expr {
	if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && l.Info.Selections[method] != nil && l.Info.Selections[method].Kind() == types.MethodVal {
		return append([]ast.Expr{method.X}, call.Args...)
	}
	return call.Args
}

func (f *frame) call(call *ast.CallExpr) value {
	exprs := f.argumentsOf(call)
	f.hoist(exprs...)
	callee := check.CalleeOf(f.Program, call)
	if callee.Native != "" {
		return f.native(callee.Native, call)
	}
	var args value
	if len(exprs) > len(call.Args) {
		embedded := f.Info.Selections[ast.Unparen(call.Fun).(*ast.SelectorExpr)].Index()
		args = f.place(exprs[0]).path(embedded[:len(embedded)-1]).read()
	}
	for _, arg := range call.Args {
		args = append(args, f.value(arg)...)
	}
	f.inexact = f.inexact || callee.ForMath
	inner := f.newFrame(callee.Func, f.typeArgsOf(call, callee), f.typeArgs)

	// Expanding a call shows the optimizer which memory a slice is, and turns a function of constants
	// into a constant.
	both := inner.recordOf(slices.AppendSeq(inner.params(), inner.signature().Results().Variables()))
	variable := func(e ir.Expr) bool { _, constant := e.(ir.Const); return !constant }
	if both.has(slice) || both.has(array) || !slices.ContainsFunc(args, variable) {
		return inner.expand(args)
	}
	fn := inner.function()
	f.inexact = f.inexact || fn.inexact
	if fn.Pure() {
		return value{&ir.Op{Code: ir.Apply, T: fn.Results[0].Type(), Args: args, Func: fn.Func}}
	}
	s := &ir.Call{Func: fn.Func, Args: args}
	var results value
	for _, l := range inner.exit.results.leaves() {
		result := &ir.Var{Name: callee.Func.Name() + l.suffix, T: l.t}
		s.Results, results = append(s.Results, result), append(results, result)
	}
	f.emit(s)
	return results
}

func (f *frame) typeArgsOf(call *ast.CallExpr, callee check.Callee) (shapes []*shape) {
	if callee.ForMath {
		return []*shape{scalarShape(ir.F64)}
	}
	name := ast.Unparen(call.Fun)
	switch generic := name.(type) {
	case *ast.IndexExpr:
		name = generic.X
	case *ast.IndexListExpr:
		name = generic.X
	}
	if qualified, ok := name.(*ast.SelectorExpr); ok {
		name = qualified.Sel
	}
	list := f.Info.Instances[name.(*ast.Ident)].TypeArgs
	if method, ok := f.Info.Uses[name.(*ast.Ident)].(*types.Func); ok && method.Signature().Recv() != nil {
		list = types.Unalias(method.Signature().Recv().Type()).(*types.Named).TypeArgs()
	}
	for t := range list.Types() {
		shapes = append(shapes, f.shapeOf(t))
	}
	return shapes
}

// newFrame starts a function. It keeps the caller's type arguments, which a type declared there may mention.
func (b *builder) newFrame(fn *types.Func, typeArgs []*shape, callers map[*types.TypeParam]*shape) *frame {
	decl, _ := b.DeclOf(fn)
	f := &frame{
		builder:  b,
		decl:     decl.Node.(*ast.FuncDecl),
		library:  decl.File.Package.PkgPath == source.KernelPath,
		typeArgs: map[*types.TypeParam]*shape{},
		usages:   b.usagesIn(decl.Node),
		places:   map[types.Object]place{},
		hoisted:  map[ast.Expr]value{},
	}
	maps.Copy(f.typeArgs, callers)
	for i, param := range f.typeParams() {
		f.typeArgs[param] = typeArgs[i]
	}
	f.exit.results = f.recordOf(slices.Collect(f.signature().Results().Variables()))
	return f
}

func (f *frame) signature() *types.Signature {
	return f.Info.Defs[f.decl.Name].Type().(*types.Signature)
}

func (f *frame) typeParams() []*types.TypeParam {
	return slices.AppendSeq(slices.Collect(f.signature().RecvTypeParams().TypeParams()), f.signature().TypeParams().TypeParams())
}

func (f *frame) params() (params []*types.Var) {
	if receiver := f.signature().Recv(); receiver != nil {
		params = append(params, receiver)
	}
	return slices.AppendSeq(params, f.signature().Params().Variables())
}

// name returns the function's name with its type arguments.
func (f *frame) name() string {
	name := f.decl.Name.Name
	for _, param := range f.typeParams() {
		name += fmt.Sprint("_", f.typeArgs[param])
	}
	return name
}

// function returns the frame's function as a C function, which it makes on the first call.
func (f *frame) function() *function {
	key := funcKey{f.decl, f.name(), f.fast && !f.library} // Package kernel fuses what it should by itself.
	if fn := f.funcs[key]; fn != nil {
		return fn
	}
	f.builder = &builder{lowerer: f.lowerer, fast: key.fast}
	fn := &ir.Func{Name: f.name(), Pos: f.Position(f.decl.Pos()), Fast: f.fast}
	var args value
	for _, l := range f.recordOf(f.params()).leaves() {
		param := &ir.Var{Name: l.suffix, T: l.t}
		fn.Params, args = append(fn.Params, param), append(args, param)
	}
	fn.Results = f.expand(args)
	fn.Body, fn.CanFail = f.body, ir.CanFail(f.body)
	f.origins(fn.Body, f.decl)
	f.program.Funcs = append(f.program.Funcs, fn)
	f.funcs[key] = &function{fn, f.inexact}
	return f.funcs[key]
}

// expand emits the function's body for these arguments, and returns its results.
func (f *frame) expand(args value) value {
	for i, arg := range f.recordOf(f.params()).split(args) {
		f.declare(f.params()[i], arg)
	}
	for result := range f.signature().Results().Variables() {
		f.declare(result, f.shapeOf(result.Type()).zero())
	}
	body := f.capture(func() {
		f.exit.nesting = f.nesting
		f.statements(f.decl.Body.List)
	})
	switch {
	case f.exit.label != nil:
		f.emit(f.exit.start...)
		f.labeled(f.exit.label, body)
		return f.exit.variables.read()
	case f.exit.returned:
		f.emit(body...)
		return f.exit.direct
	}
	f.emit(body...)
	return f.exit.results.zero() // It has no results, or never returns.
}

func (f *frame) returnStatement(s *ast.ReturnStmt) {
	var results value
	f.begin(s.Results...)
	for _, e := range s.Results {
		results = append(results, f.value(e)...)
	}
	if len(s.Results) == 0 {
		for result := range f.signature().Results().Variables() {
			if p, ok := f.places[result]; ok {
				results = append(results, p.read()...)
			} else {
				results = append(results, f.shapeOf(result.Type()).zero()...)
			}
		}
	}
	exit := &f.exit
	if exit.label == nil && f.nesting == exit.nesting {
		exit.direct, exit.returned = results, true
		return
	}
	if exit.label == nil {
		exit.label = &ir.Label{Name: "return"}
		exit.start = f.capture(func() { exit.variables = f.store("result", exit.results, exit.results.zero(), assigned) })
	}
	f.write(exit.variables, results, s.Pos())
	f.emit(&ir.Exit{Label: exit.label})
}
