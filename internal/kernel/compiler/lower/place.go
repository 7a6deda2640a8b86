package lower

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// place is where a value is: at an address, or else in a variable or an expression for each scalar.
type place struct {
	*shape
	address ir.Expr
	parts   value
}

// holding returns a place from which v can be read.
func (s *shape) holding(v value) place {
	if s.large() {
		return place{shape: s, address: v[0]}
	}
	return place{shape: s, parts: v}
}

func (p place) field(i int) place {
	if p.address != nil {
		return place{shape: p.fields[i].shape, address: ir.Plus(p.address, p.fields[i].offset)}
	}
	start := 0
	for _, earlier := range p.fields[:i] {
		start += earlier.scalars
	}
	return place{shape: p.fields[i].shape, parts: p.parts[start:][:p.fields[i].scalars]}
}

// item returns an element of those from an address on, with no check.
func (s *shape) item(start, i, length ir.Expr) place {
	return place{shape: s, address: ir.New(ir.Element, start, i, ir.Index(s.size), length)}
}

// read returns the value, which holds until the next assignment.
func (p place) read() (v value) {
	switch {
	case p.address == nil:
		return append(v, p.parts...)
	case p.large():
		return value{p.address}
	}
	for _, l := range p.flat {
		v = append(v, ir.Read(ir.Locate(l.t, ir.Plus(p.address, l.offset))))
	}
	return v
}

// write stores v, which must not read what an earlier part of it writes.
func (b *builder) write(p place, v value, pos token.Pos) {
	switch {
	case p.large():
		b.move(p.shape, p.address, v[0], ir.Index(1), pos)
	case p.address != nil:
		for i, l := range p.flat {
			base, index := ir.Locate(l.t, ir.Plus(p.address, l.offset))
			b.emit(&ir.Store{Base: base, Index: index, Value: v[i], Pos: b.Position(pos)})
		}
	default:
		for i, target := range p.parts {
			if target != v[i] {
				b.emit(ir.Set(target.(*ir.Var), v[i]))
			}
		}
	}
}

// move copies count elements, or clears them if from is nil.
func (b *builder) move(element *shape, to, from, count ir.Expr, pos token.Pos) {
	move := &ir.Move{FromIndex: ir.Index(0), Count: ir.New(ir.Mul, count, ir.Index(element.units())), Pos: b.Position(pos)}
	if element.unit == ir.Raw {
		move.Layout = element.layout()
	}
	if move.To, move.ToIndex = ir.Locate(element.unit, to); from != nil {
		move.From, move.FromIndex = ir.Locate(element.unit, from)
	}
	b.emit(move)
}

// let defines a variable.
func (b *builder) let(name string, e ir.Expr, mutable bool) *ir.Var {
	v := &ir.Var{Name: name, T: e.Type(), Mutable: mutable}
	b.emit(ir.Let(v, e))
	return v
}

// freeze returns a constant or a variable that keeps the value that e has now.
func (b *builder) freeze(name string, e ir.Expr) ir.Expr {
	_, constant := e.(ir.Const)
	if v, ok := e.(*ir.Var); constant || ok && !v.Mutable {
		return e
	}
	return b.let(name, e, false)
}

// keep returns a value that stays what v is now.
func (b *builder) keep(s *shape, v value) (kept value) {
	if s.large() {
		return b.own(b.store("t", s, v, usage{}))
	}
	for _, e := range v {
		kept = append(kept, b.freeze("t", e))
	}
	return kept
}

// own returns the value of a place that nothing else will use.
func (b *builder) own(p place) value {
	if p.large() {
		b.owned[p.address] = true
	}
	return p.read()
}

// share prepares e for use in several places of one statement.
func (b *builder) share(e ir.Expr) ir.Expr {
	const smallExpression = 7
	size := 0
	ir.Visit(e, func(e ir.Expr) {
		if _, load := e.(*ir.Load); load {
			size += smallExpression
		}
		size++
	})
	if size > smallExpression {
		return b.freeze("t", e)
	}
	return e
}

func (b *builder) shareAll(v value) (shared value) {
	for _, e := range v {
		shared = append(shared, b.share(e))
	}
	return shared
}

// allocate returns the address of count new elements, which are zero.
func (b *builder) allocate(name string, element *shape, count ir.Expr) ir.Expr {
	memory := &ir.Var{Name: name, T: element.unit, Kind: ir.Array, Extent: b.freeze("size", ir.New(ir.Mul, count, ir.Index(element.units())))}
	b.emit(&ir.Declare{Var: memory, Site: b.site(manifest.Memory, name)})
	return ir.AddressOf(memory, ir.Index(0))
}

func (b *builder) newPlace(name string, s *shape) place {
	address := b.allocate(name, s, ir.Index(1))
	if !s.large() {
		memory := ir.As(address, ir.Address).Args[0].(*ir.Var)
		memory.Parts = map[int]string{}
		for _, l := range s.flat {
			memory.Parts[l.offset] = l.path
		}
	}
	return place{shape: s, address: address}
}

// initialize stores v in a place that is zero.
func (b *builder) initialize(p place, v value) {
	if p.large() {
		b.write(p, v, token.NoPos)
		return
	}
	for i, l := range p.flat {
		if v[i] != ir.Zero(l.t) {
			base, index := ir.Locate(l.t, ir.Plus(p.address, l.offset))
			b.emit(&ir.Store{Base: base, Index: index, Value: v[i]})
		}
	}
}

func (b *builder) zero(s *shape) (v value) {
	if s.large() {
		return b.own(b.newPlace("zero", s))
	}
	for _, l := range s.flat {
		v = append(v, ir.Zero(l.t))
	}
	return v
}

// store gives v a place of its own.
func (b *builder) store(name string, s *shape, v value, use usage) place {
	p := place{shape: s}
	switch {
	case s.large() && b.owned[v[0]]:
		delete(b.owned, v[0])
		if known := ir.As(v[0], ir.Address); known != nil {
			known.Args[0].(*ir.Var).Name = name
		}
		p.address = v[0]
	case s.large() || s.hasArray() || use.shared():
		p = b.newPlace(name, s)
		b.initialize(p, v)
	default:
		for i, l := range s.flat {
			if use.assigned {
				p.parts = append(p.parts, b.let(l.nameIn(name), v[i], true))
			} else {
				p.parts = append(p.parts, b.freeze(l.nameIn(name), v[i]))
			}
		}
	}
	return p
}

// inMemory returns p, or a copy of it that has an address.
func (b *builder) inMemory(p place) place {
	if p.address != nil {
		return p
	}
	return b.store("t", p.shape, p.parts, usage{addressed: true})
}

// declare starts a Go variable.
func (f *frame) declare(object types.Object, v value) {
	switch {
	case object == nil || object.Name() == "_" || object.Name() == "":
	case f.early[object]:
		f.write(f.places[object], f.keep(f.places[object].shape, v), object.Pos())
	default:
		f.places[object] = f.store(object.Name(), f.shapeOf(object.Type()), v, f.usages[object])
	}
}

// follow returns what a pointer points to, after a check.
func (b *builder) follow(p place) place {
	address := b.share(p.read()[0])
	b.leaveToGo(ir.New(ir.IsNil, address), "nil pointer dereference")
	return place{shape: p.element(), address: address}
}

// path selects fields, through any pointers.
func (b *builder) path(p place, fields []int) place {
	for _, i := range fields {
		if p.kind == pointer {
			p = b.follow(p)
		}
		p = p.field(i)
	}
	return p
}

// place returns where e is, after any checks.
func (f *frame) place(e ast.Expr) place {
	if p, ok := f.addressable(ast.Unparen(e)); ok {
		return p
	}
	return f.shapeOfExpr(e).holding(f.value(e))
}

func (f *frame) addressable(e ast.Expr) (p place, ok bool) {
	if f.Info.Types[e].Value != nil {
		return p, false
	}
	switch e := e.(type) {
	case *ast.Ident:
		if p, ok = f.places[f.Info.Uses[e]]; ok {
			return p, true
		}
		if v, ok := f.Info.Uses[e].(*types.Var); ok {
			return f.global(v, e.Pos()), true
		}
	case *ast.SelectorExpr:
		if selection := f.Info.Selections[e]; selection == nil {
			return f.addressable(e.Sel)
		} else if selection.Kind() == types.FieldVal {
			return f.path(f.place(e.X), selection.Index()), true
		}
	case *ast.StarExpr:
		return f.follow(f.place(e.X)), true
	case *ast.IndexExpr:
		switch over := f.shapeOfExpr(e.X); over.kind {
		case function: // It is an instance.
		case foreign:
			f.refuseForeign(e.Pos(), over)
			return f.newPlace("t", over.element()), true
		default:
			element, whole := f.sequence(f.place(e.X))
			i := f.index(e.Index)
			f.check(i, whole[sliceLen], manifest.Index, e.Lbrack, e)
			return element.item(whole[sliceData], i, whole[sliceLen]), true
		}
	}
	return p, false
}

func (f *frame) refuseForeign(pos token.Pos, s *shape) {
	if _, isMap := s.goType.Underlying().(*types.Map); isMap {
		f.refuse(pos, "a map", "use a slice, or add the option plain")
	} else {
		f.refuse(pos, "channels", usePlain)
	}
}

func (f *frame) index(e ast.Expr) ir.Expr { return f.share(ir.To(ir.I64, f.scalar(e))) }

// sequence returns the slice of all of a string, a slice, an array, or an array that is pointed to.
func (b *builder) sequence(p place) (element *shape, whole value) {
	switch p.kind {
	case pointer:
		return b.sequence(b.follow(p))
	case array:
		return p.element(), value{b.inMemory(p).address, ir.Index(p.length), ir.Index(p.length)}
	}
	whole = p.read()
	whole[sliceLen] = b.share(whole[sliceLen])
	if p.kind == text {
		whole = append(whole, whole[sliceLen])
	}
	return p.element(), whole
}

func (f *frame) slice(e *ast.SliceExpr) value {
	element, whole := f.sequence(f.place(e.X))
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
	part := value{element.item(whole[sliceData], low, whole[sliceCap]).address, ir.New(ir.Sub, high, low), ir.New(ir.Sub, limit, low)}
	return f.shareAll(part[:f.shapeOfExpr(e).scalars])
}
