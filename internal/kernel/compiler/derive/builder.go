package derive

import (
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// builder collects a list of statements.
type builder struct {
	out  []ir.Stmt
	line ir.Line
}

func (b *builder) emit(statements ...ir.Stmt) {
	for _, s := range statements {
		if s.Line().Number == 0 {
			*s.Line() = b.line
		}
	}
	b.out = append(b.out, statements...)
}

// at gives the line of s to what follows.
func (b *builder) at(s ir.Stmt) {
	if s.Line().Number != 0 {
		b.line = *s.Line()
	}
}

// capture returns the statements that build emits.
func (b *builder) capture(build func()) (body []ir.Stmt) {
	outer := b.out
	b.out = nil
	build()
	body, b.out = b.out, outer
	return body
}

func (b *builder) let(name string, e ir.Expr) *ir.Var {
	v := &ir.Var{Name: name, T: e.Type()}
	b.emit(ir.Let(v, e))
	return v
}

func (b *builder) variable(name string, e ir.Expr) *ir.Var {
	v := b.let(name, e)
	v.Mutable = true
	return v
}

// keep returns a constant, or a variable that keeps the value that e has now.
func (b *builder) keep(name string, e ir.Expr) ir.Expr {
	if isAtom(e) {
		return e
	}
	return b.let(name, e)
}

func isAtom(e ir.Expr) bool {
	_, constant := e.(ir.Const)
	v, ok := e.(*ir.Var)
	return constant || ok && !v.Mutable
}

// array declares one, which starts at zero unless junk is set.
func (b *builder) array(name string, t ir.Type, extent ir.Expr, junk bool) *ir.Var {
	v := &ir.Var{Name: name, T: t, Kind: ir.Array, Extent: b.keep("size", extent)}
	b.declare(v, junk)
	return v
}

func (b *builder) declare(v *ir.Var, junk bool) {
	b.emit(&ir.Declare{Var: v, Junk: junk, Site: &manifest.Site{File: b.line.File, Line: b.line.Number, Fault: manifest.Memory, Code: v.Name}})
}

func (b *builder) store(base *ir.Var, index, value ir.Expr) {
	b.emit(&ir.Store{Base: base, Index: index, Value: value})
}

// each emits a loop from 0 to below count.
func (b *builder) each(count ir.Expr, body func(i *ir.Var)) {
	loop := &ir.For{Var: &ir.Var{Name: "i", T: ir.I64}, Lo: ir.Index(0), Hi: b.keep("count", count), Bounded: true}
	loop.Body = b.capture(func() { body(loop.Var) })
	b.emit(loop)
}

// cell returns the base and the index of a scalar that lies so many bytes after an address.
func cell(t ir.Type, address ir.Expr, offset int) (*ir.Var, ir.Expr) {
	return ir.Locate(t, ir.Plus(address, offset))
}

func load(base *ir.Var, index ir.Expr) ir.Expr { return &ir.Load{Base: base, Index: index} }

func start(base *ir.Var) ir.Expr { return ir.AddressOf(base, ir.Index(0)) }

func add(x, y ir.Expr) ir.Expr { return ir.New(ir.Add, x, y) }

func sub(x, y ir.Expr) ir.Expr { return ir.New(ir.Sub, x, y) }

func mul(x, y ir.Expr) ir.Expr { return ir.New(ir.Mul, x, y) }

// asVar returns nil unless e is a variable.
func asVar(e ir.Expr) *ir.Var {
	v, _ := e.(*ir.Var)
	return v
}
