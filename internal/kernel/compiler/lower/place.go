package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// place is where a value is: for each of its shape's leaves, a variable, a constant, or the load of the
// leaf's first element.
type place struct {
	*shape
	at []ir.Expr
}

func (p place) field(i int) place {
	start := 0
	for _, earlier := range p.fields[:i] {
		start += len(earlier.leaves())
	}
	return place{p.fields[i], p.at[start : start+len(p.fields[i].leaves())]}
}

// index returns an element of an array or a slice, with no check.
func (p place) index(i ir.Expr) place {
	if p.kind == slice {
		return place{scalarShape(p.t), []ir.Expr{&ir.Load{Base: p.at[sliceBase].(*ir.Var), Index: ir.New(ir.Add, p.at[sliceOffset], i)}}}
	}
	element := place{shape: p.element}
	for j, l := range p.element.leaves() {
		first := p.at[j].(*ir.Load)
		element.at = append(element.at, &ir.Load{Base: first.Base, Index: ir.New(ir.Add, first.Index, ir.New(ir.Mul, i, ir.Index(l.count)))})
	}
	return element
}

func (p place) len() ir.Expr {
	if p.kind == slice {
		return p.at[sliceLen]
	}
	return ir.Index(p.length)
}

func (p place) read() (v value) {
	switch p.kind {
	case scalar, slice:
		return append(v, p.at...)
	case array:
		for i := range p.length {
			v = append(v, p.index(ir.Index(i)).read()...)
		}
	}
	for i := range p.fields {
		v = append(v, p.field(i).read()...)
	}
	return v
}

// write stores v, which must not read what an earlier part of it writes.
func (f *frame) write(p place, v value, pos token.Pos) {
	for i, target := range p.read() {
		switch target := target.(type) {
		case *ir.Load:
			f.emit(&ir.Store{Base: target.Base, Index: target.Index, Value: v[i], Pos: f.Position(pos)})
		case *ir.Var:
			if target == v[i] {
				continue
			}
			f.emit(ir.Set(target, v[i]))
			if target.Kind == ir.Pointer {
				f.emit(ir.Set(target.Extent.(*ir.Var), v[i].(*ir.Var).Extent))
			}
		}
	}
}

// let defines a variable.
func (f *frame) let(name string, e ir.Expr, mutable bool) *ir.Var {
	v := &ir.Var{Name: name, T: e.Type(), Mutable: mutable}
	if base, ok := e.(*ir.Var); ok && base.Kind != ir.Scalar {
		v.Kind, v.Extent = ir.Pointer, f.let(name+"_extent", base.Extent, mutable)
	}
	f.emit(ir.Let(v, e))
	return v
}

// freeze returns a constant or a variable that keeps the value that e has now.
func (f *frame) freeze(name string, e ir.Expr) ir.Expr {
	switch v := e.(type) {
	case ir.Const:
		return e
	case *ir.Var:
		if !v.Mutable {
			return e
		}
	}
	return f.let(name, e, false)
}

func (f *frame) freezeAll(v value) (frozen value) {
	for _, e := range v {
		frozen = append(frozen, f.freeze("t", e))
	}
	return frozen
}

// share prepares e for use in several places of one statement.
func (f *frame) share(e ir.Expr) ir.Expr {
	const smallExpression = 7
	size := 0
	ir.Visit(e, func(e ir.Expr) {
		if _, load := e.(*ir.Load); load || ir.As(e, ir.Apply) != nil {
			size += smallExpression
		}
		size++
	})
	if size > smallExpression {
		return f.freeze("t", e)
	}
	return e
}

// store gives v a place of its own.
func (f *frame) store(name string, s *shape, v value, use usage) place {
	p := place{shape: s}
	switch s.kind {
	case record:
		for i, field := range s.split(v) {
			fieldName := name
			if s.names[i] != "" {
				fieldName += "_" + s.names[i]
			}
			p.at = append(p.at, f.store(fieldName, s.fields[i], field, use).at...)
		}
	case array:
		for _, l := range s.leaves() {
			memory := &ir.Var{Name: name + l.suffix, T: l.t, Kind: ir.Array, Extent: ir.Index(l.count)}
			f.emit(&ir.Declare{Var: memory})
			p.at = append(p.at, &ir.Load{Base: memory, Index: ir.Index(0)})
		}
		for i, target := range p.read() {
			if v[i] != ir.Zero(target.Type()) {
				f.write(place{scalarShape(target.Type()), []ir.Expr{target}}, v[i:], f.decl.Pos())
			}
		}
	default:
		for i, l := range s.leaves() {
			if use == assigned || use == resliced && l.kind != ir.Pointer {
				p.at = append(p.at, f.let(name+l.suffix, v[i], true))
			} else {
				p.at = append(p.at, f.freeze(name+l.suffix, v[i]))
			}
		}
	}
	return p
}

// declare starts a Go variable.
func (f *frame) declare(object types.Object, v value) {
	if object != nil && object.Name() != "_" && object.Name() != "" {
		f.places[object] = f.store(object.Name(), f.shapeOf(object.Type()), v, f.usages[object])
	}
}

// place returns where e is, after any checks. A value that has no place gets a temporary one.
func (f *frame) place(e ast.Expr) place {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if p, ok := f.places[f.Info.Uses[e]]; ok {
			return p
		}
		if v, ok := f.Info.Uses[e].(*types.Var); ok {
			return f.table(v)
		}
	case *ast.SelectorExpr:
		if selection := f.Info.Selections[e]; selection != nil {
			return f.place(e.X).path(selection.Index())
		}
	case *ast.IndexExpr:
		p := f.place(e.X)
		i := f.index(e.Index)
		f.check(i, p.len(), manifest.Index, e.Lbrack, e)
		return p.index(i)
	}
	s, v := f.shapeOfExpr(e), f.value(e)
	if s.kind == slice {
		return place{s, v}
	}
	return f.store("t", s, v, unchanged)
}

func (p place) path(fields []int) place {
	for _, i := range fields {
		p = p.field(i)
	}
	return p
}

func (f *frame) index(e ast.Expr) ir.Expr { return f.share(ir.To(ir.I64, f.scalar(e))) }

// table returns an array of constants of package kernel.
func (f *frame) table(v *types.Var) place {
	if p, ok := f.tables[v]; ok {
		return p
	}
	decl, _ := f.DeclOf(v)
	s := f.shapeOf(v.Type())
	table := &ir.Var{Name: v.Name(), T: s.element.t, Kind: ir.Table, Extent: ir.Index(s.length)}
	for _, spec := range decl.Node.(*ast.GenDecl).Specs {
		if spec := spec.(*ast.ValueSpec); spec.Names[0].Name == v.Name() {
			for _, e := range f.value(spec.Values[0]) {
				table.Values = append(table.Values, e.(ir.Const))
			}
		}
	}
	f.tables[v] = place{s, []ir.Expr{&ir.Load{Base: table, Index: ir.Index(0)}}}
	return f.tables[v]
}

// asSlice returns the slice of all of an array or a slice.
func (p place) asSlice() value {
	if p.kind == slice {
		return p.read()
	}
	first := p.at[0].(*ir.Load)
	return value{first.Base, first.Index, p.len(), p.len()}
}

func (f *frame) slice(e *ast.SliceExpr) value {
	f.shapeOfExpr(e) // It refuses a slice of anything but scalars.
	whole := f.place(e.X).asSlice()
	bound := func(e ast.Expr, absent ir.Expr) ir.Expr {
		if e == nil {
			return absent
		}
		return f.index(e)
	}
	low, high, limit := bound(e.Low, ir.Index(0)), bound(e.High, whole[sliceLen]), bound(e.Max, whole[sliceCap])
	atMost := func(a, b ir.Expr, fault manifest.Fault) {
		if a != ir.Index(0) && a != b {
			f.check(a, ir.New(ir.Add, b, ir.Index(1)), fault, e.Lbrack, e)
		}
	}
	atMost(limit, whole[sliceCap], manifest.SliceEnd)
	if e.Max != nil {
		atMost(high, limit, manifest.SliceOrder)
	} else if e.High != nil {
		atMost(high, limit, manifest.SliceEnd)
	}
	atMost(low, high, manifest.SliceOrder)
	return value{whole[sliceBase], f.share(ir.New(ir.Add, whole[sliceOffset], low)), f.share(ir.New(ir.Sub, high, low)), f.share(ir.New(ir.Sub, limit, low))}
}
