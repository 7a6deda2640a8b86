package lower

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// callee is a declared function or method, with the type arguments of both it and its receiver.
type callee struct {
	*types.Func
	typeArgs []types.Type
}

// role is what an ir.Func is made for, from a declared function.
type role uint8

const (
	called   role = iota
	asValue       // it takes the address of what it has captured, which is nothing
	asKernel      // it leaves the member to Go in the place of returning an error
)

type funcKey struct {
	object   *types.Func
	typeArgs string
	fast     bool
	role     role
}

func (l *lowerer) keyOf(c callee, fast bool, r role) funcKey {
	key := funcKey{object: c.Origin(), fast: fast, role: r}
	for _, t := range c.typeArgs {
		key.typeArgs += fmt.Sprintf("%p", l.shapeOfConcrete(t))
	}
	return key
}

// shapes returns those of the parameters, with the receiver first, and those of the results.
func (l *lowerer) shapesOfCallee(c callee) (params, results []*shape) {
	declared := c.Origin().Signature()
	s := l.substitute(declared, c.typeArgs)
	if declared.Recv() != nil {
		params = append(params, l.shapeOfConcrete(s.concrete(declared.Recv().Type())))
	}
	return append(params, l.shapesOf(s.tuple(declared.Params()))...), l.shapesOf(s.tuple(declared.Results()))
}

// functionExit is where a function's return statements go.
type functionExit struct {
	// named and shapes describe the results that a return statement gives.
	named  []*types.Var
	shapes []*shape
	// leave returns them.
	leave func(results []value)

	// direct holds the results if the function's only return is outside all branches and loops.
	direct   value
	returned bool
	// Otherwise they are assigned to variables, which start before the block that the label ends.
	label     *ir.Label
	variables []*ir.Var
	// outer is set in the body of a loop over a function.
	outer *iteration
}

// newFrame starts a function. Its large results go to addresses that the caller passes after the arguments.
func (l *lowerer) newFrame(fn *ir.Func, s *scope) *frame {
	b := &builder{lowerer: l, fn: fn, owned: map[ir.Expr]bool{}, line: ir.Line{File: fn.Pos.Filename, Number: fn.Pos.Line}}
	fn.TooDeep = b.site(manifest.Depth, fn.Name)
	return &frame{
		builder: b, scope: s, places: map[types.Object]place{}, labels: map[string]func(){},
		early: map[types.Object]bool{}, hoisted: map[ast.Expr][]value{},
	}
}

// sibling starts a function that the compiler adds, or a closure.
func (f *frame) sibling(name string, pos token.Pos) *frame {
	return f.newFrame(&ir.Func{Name: name, Pos: f.Position(pos), Fast: f.fn.Fast}, f.scope)
}

func (f *frame) param(name string, s *shape) (v value) {
	for _, l := range s.leaves() {
		param := &ir.Var{Name: l.nameIn(name), T: l.t}
		f.fn.Params, v = append(f.fn.Params, param), append(v, param)
	}
	if s.large() {
		f.owned[v[0]] = true
	}
	return v
}

func (f *frame) params(shapes []*shape) (args []value) {
	for _, s := range shapes {
		args = append(args, f.param("arg", s))
	}
	return args
}

// finish builds the body, once the parameters are there.
func (f *frame) finish(results []*shape, body func()) *ir.Func {
	outputs := make([]ir.Expr, len(results))
	exit := &f.exit
	for i, s := range results {
		if s.large() {
			outputs[i] = f.param("result", s)[0]
			continue
		}
		for _, l := range s.flat {
			exit.variables = append(exit.variables, &ir.Var{Name: l.nameIn("the result of " + f.fn.Name), T: l.t, Mutable: true})
			f.fn.Results = append(f.fn.Results, ir.Zero(l.t))
		}
	}
	exit.shapes, exit.leave = results, func(values []value) {
		var flat value
		for i, s := range results {
			if s.large() {
				f.write(place{shape: s, address: outputs[i]}, values[i], token.NoPos)
			} else {
				flat = append(flat, values[i]...)
			}
		}
		f.leaveWith(flat)
	}
	body()
	switch {
	case exit.label != nil:
		statements := f.body
		f.body = nil
		for i, v := range exit.variables {
			f.emit(ir.Let(v, ir.Zero(v.T)))
			f.fn.Results[i] = v
		}
		f.labeled(exit.label, statements)
	case exit.returned:
		f.fn.Results = exit.direct
	}
	f.fn.Body = f.body
	return f.fn
}

func (f *frame) leaveWith(results value) {
	exit := &f.exit
	if exit.label == nil && f.nesting == 0 {
		for i := 0; f.rules && i < len(results); i++ {
			results[i] = f.freeze("t", results[i]) // So it has a line, for an error.
		}
		exit.direct, exit.returned = results, true
		return
	}
	if exit.label == nil {
		exit.label = &ir.Label{Name: "return"}
	}
	for i, v := range exit.variables {
		f.emit(ir.Set(v, results[i]))
	}
	f.emit(&ir.Exit{Label: exit.label})
}

// goBody translates a Go function, whose own parameters follow any that the frame has.
func (f *frame) goBody(signature *types.Signature, body *ast.BlockStmt, r role) *ir.Func {
	params := slices.Collect(signature.Params().Variables())
	if signature.Recv() != nil {
		params = slices.Insert(params, 0, signature.Recv())
	}
	for _, v := range params {
		f.declare(v, f.param(v.Name(), f.shapeOf(v.Type())))
	}
	all := f.shapesOf(f.tuple(signature.Results()))
	results := all
	if r == asKernel {
		results = all[:len(all)-1]
	}
	return f.finish(results, func() {
		f.exit.named, f.exit.shapes = slices.Collect(signature.Results().Variables()), all
		if leave := f.exit.leave; r == asKernel {
			f.exit.leave = func(values []value) {
				f.leaveToGo(ir.New(ir.Ne, values[len(results)][0], ir.Index(0)), "it returns an error")
				leave(values)
			}
		}
		for i, result := range f.exit.named {
			if result.Name() != "" {
				f.declare(result, f.zero(all[i]))
			}
		}
		f.withDeferrals(body)
	})
}

// function returns a declared function, which it translates on the first call.
func (l *lowerer) function(c callee, fast bool, r role) *ir.Func {
	decl, _ := l.DeclOf(c.Func)
	pkg, node := decl.File.Package, decl.Node.(*ast.FuncDecl)
	fast = fast && !pkg.Own() && !pkg.Standard() // Their results should not depend on the caller.
	key := l.keyOf(c, fast, r)
	if l.funcs[key] != nil {
		return l.funcs[key]
	}
	fn := &ir.Func{Name: c.Name(), Pos: l.Position(node.Pos()), Fast: fast, Inexact: pkg.HasAssembly() && !pkg.Standard()}
	for _, t := range c.typeArgs {
		fn.Name += "[" + l.shapeOfConcrete(t).goTypeName() + "]"
	}
	l.funcs[key] = fn
	l.noteCompiled(decl)
	f := l.newFrame(fn, &scope{substitution: l.substitute(c.Origin().Signature(), c.typeArgs), pkg: pkg, name: c.Origin().FullName()})
	if errs := l.TypeErrors(decl); errs != nil {
		params, results := l.shapesOfCallee(c)
		f.params(params)
		return f.finish(results, func() { f.refuseFor(token.NoPos, new(errors.Join(errs...).Error())) })
	}
	if l.rules {
		defer l.addRule(fn, c)
	}
	f.usages = f.usagesIn(node.Body)
	return f.goBody(c.Origin().Signature(), node.Body, r)
}

func (l *lowerer) noteCompiled(decl source.Decl) {
	if !decl.File.Package.Own() && !slices.Contains(l.Compiled, decl) {
		l.Compiled = append(l.Compiled, decl)
	}
}

func (f *frame) returnStatement(s *ast.ReturnStmt) {
	if f.exit.outer != nil && len(s.Results) == 0 {
		f.exit.outer.jump(f, func(parent *frame) { parent.returnStatement(s) })
		return
	}
	f.begin(s.Results...)
	var results []value
	for i, x := range f.operands(s.Results) {
		results = append(results, f.assignable(x, f.exit.shapes[i]))
	}
	for i, result := range f.exit.named {
		p, ok := f.places[result]
		switch {
		case len(s.Results) == 0 && ok:
			results = append(results, p.read())
		case len(s.Results) == 0:
			results = append(results, f.zero(f.exit.shapes[i]))
		case f.usages[result].shared():
			for j := range results {
				results[j] = f.keep(f.exit.shapes[j], results[j])
			}
			if ok {
				f.write(p, results[i], s.Pos())
			}
		}
	}
	f.exit.leave(results)
}
