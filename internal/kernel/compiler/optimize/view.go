package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// View gives a base to each slice that an innermost loop goes through and does not change. The loop then indexes
// it as it would a buffer, so it can be vectorized although it is not known which memory the slice is.
func View(p *ir.Program) {
	for _, f := range p.Funcs {
		f.Body = ir.Rewrite(f.Body, viewLoop)
	}
	for _, e := range p.Entries {
		e.Loop.Body = ir.Rewrite(e.Loop.Body, viewLoop)
	}
}

func viewLoop(s ir.Stmt) (result []ir.Stmt) {
	loop, ok := s.(*ir.For)
	if !ok || ir.Contains(loop.Body, ir.IsLoop) {
		return []ir.Stmt{s}
	}
	varying := map[ir.Expr]bool{loop.Var: true}
	for _, v := range ir.Changed(loop.Body) {
		varying[v] = true
	}
	for inner := range ir.Statements(loop.Body) {
		for _, v := range ir.Defined(inner) {
			varying[v] = true
		}
	}
	type slice struct {
		t             ir.Type
		start, length ir.Expr
	}
	views := map[slice]*ir.Var{}
	view := func(base *ir.Var, address ir.Expr) (*ir.Var, ir.Expr) {
		element, offset := address, int64(0)
		if field := ir.As(address, ir.Offset); field != nil {
			element, offset = field.Args[0], field.Args[1].(ir.Const).Int()
		}
		op := ir.As(element, ir.Element)
		if op == nil || ir.Children(op.Args[0]) != nil || ir.Children(op.Args[3]) != nil || varying[op.Args[0]] || varying[op.Args[3]] {
			return base, address
		}
		size := int64(base.T.Size())
		if op.Args[2].(ir.Const).Int()%size != 0 {
			return base, address
		}
		key, stride := slice{base.T, op.Args[0], op.Args[3]}, ir.Int(ir.I64, op.Args[2].(ir.Const).Int()/size)
		if views[key] == nil {
			extent := &ir.Var{Name: "extent", T: ir.I64}
			views[key] = &ir.Var{Name: "a slice", T: base.T, Kind: ir.Pointer, Extent: extent}
			if start, ok := key.start.(*ir.Var); ok {
				views[key].Name = start.Name
			}
			result = append(result, ir.Let(extent, ir.New(ir.Mul, key.length, stride)), ir.Let(views[key], key.start))
		}
		return views[key], ir.New(ir.Add, ir.New(ir.Mul, op.Args[1], stride), ir.Int(ir.I64, offset/size))
	}
	var replace func(ir.Expr) ir.Expr
	replace = func(e ir.Expr) ir.Expr {
		e = ir.WithChildren(e, replace)
		if load, ok := e.(*ir.Load); ok {
			load.Base, load.Index = view(load.Base, load.Index)
		}
		return e
	}
	for inner := range ir.Statements(loop.Body) {
		for _, e := range ir.Operands(inner) {
			*e = replace(*e)
		}
		if store, ok := inner.(*ir.Store); ok {
			store.Base, store.Index = view(store.Base, store.Index)
		}
	}
	return append(result, s)
}
