package derive

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// frame is where the way there saves the values of one call, or of each iteration of one loop. The frames inside are
// such values too, so together they are the tape. It is ordinary memory, which the later passes place and free.
type frame struct {
	// A member's own code needs no memory, only variables that outlive its branches.
	kept []*ir.Var

	// A function has memory of size bytes, which the way back has at address.
	memory, address *ir.Var
	size            int

	loop *ir.For
	// columns has an array for each type.
	columns []*column
	// The way there is at position, of capacity, and the way back at backPosition.
	position, capacity         *ir.Var
	backPosition, backCapacity *ir.Var
	// bySlot says that each slot's values lie together, which suits vector code, and otherwise each iteration's do.
	bySlot bool
	// nested says that an iteration saves more than its slots.
	nested bool
	// apart says that the way back does each iteration again: see apart.go.
	apart bool
	*segments
}

// column is the memory for one type of a loop's values.
type column struct {
	array *ir.Var
	// width defines the number of slots. The way back has the array as backSize elements from backStart.
	width               *ir.Assign
	backStart, backSize *ir.Var
}

func (c *column) slots() int { return int(c.width.Value.(ir.Const).Int()) }

// back returns an expression of the way there for the way back.
func (s *sweep) back(e ir.Expr) ir.Expr { return (&ir.Copier{Outer: s.value}).Expr(e) }

func (s *sweep) access(base *ir.Var, index ir.Expr) (*ir.Var, ir.Expr) {
	return (&ir.Copier{Outer: s.value}).Access(base, index)
}

// value returns an immutable variable's value, or an array or its address. What that takes goes into the way back of
// the variable's own list, and so stays out of the loops inside.
func (s *sweep) value(v *ir.Var) ir.Expr {
	home := s.homes[v]
	if home == nil || s.values[v] != nil {
		return either(s.values[v], v)
	}
	definition := s.definitions[v]
	a, _ := definition.(*ir.Assign)
	call, _ := definition.(*ir.Call)
	switch {
	case s.unpaired[v]:
		shadow := home.array(v.Name, v.T, s.back(v.Extent), false)
		s.values[v], shadow.Unordered = shadow, true
	case home.parent == nil && s.isMain:
		s.values[v] = v
	case a != nil && s.recomputes(a):
		s.values[v] = home.keep(v.Name, s.back(a.Value))
	case call != nil && call.Func.Rule != nil && call.Func.Rule.Known && !s.savesCostly(home.frame):
		again := &ir.Call{Func: call.Func, Args: (&ir.Copier{Outer: s.value}).Exprs(call.Args), Results: new(ir.Copier).DefineAll(call.Results)}
		home.emit(again)
		for i, result := range call.Results {
			s.values[result] = again.Results[i]
		}
	case v.Kind == ir.Array:
		s.values[v] = s.save(home, v, start(v))
		home.frame.nested = true
	default:
		s.values[v] = s.save(home, v, v)
		home.frame.nested = home.frame.nested || v.T == ir.Addr
	}
	return s.values[v]
}

func either(e ir.Expr, otherwise *ir.Var) ir.Expr {
	if e == nil {
		return otherwise
	}
	return e
}

func (s *sweep) savesCostly(f *frame) bool { return f.loop == nil || s.taped[f.loop] }

func (s *sweep) recomputes(a *ir.Assign) bool {
	switch value := a.Value.(type) {
	case *ir.Var:
		return !value.Mutable
	case *ir.Load:
		return s.reloadable(a)
	case *ir.Op:
		if value.T == ir.Bool {
			return s.isCheap(value)
		}
		f := s.homes[a.Var].frame
		inside := func(arg ir.Expr) bool { return f.loop == nil || s.contains(f.loop, s.definitions[asVar(arg)]) }
		return !value.T.IsFloat() || value.Code.Info().Cost == 0 || !s.savesCostly(f) || !slices.ContainsFunc(value.Args, inside)
	}
	return true
}

// isCheap reports whether the way back can have e with nothing more saved in an iteration.
func (s *sweep) isCheap(e ir.Expr) bool {
	v, ok := e.(*ir.Var)
	if !ok {
		return !slices.ContainsFunc(ir.Children(e), func(child ir.Expr) bool { return !s.isCheap(child) })
	}
	if s.homes[v] == nil || s.values[v] != nil || s.homes[v].frame != s.list.frame {
		return true
	}
	if _, known := s.cheap[v]; !known {
		switch definition := s.definitions[v].(type) {
		case *ir.Assign:
			s.cheap[v] = s.recomputes(definition) && s.isCheap(definition.Value)
		case *ir.Call:
			rule := definition.Func.Rule
			s.cheap[v] = rule != nil && rule.Known && !s.savesCostly(s.list.frame) && s.isCheap(&ir.Op{Args: definition.Args})
		}
	}
	return s.cheap[v]
}

// save has the way there put value in a slot once it has defined v, and returns what the way back reads there.
func (s *sweep) save(home *list, v *ir.Var, value ir.Expr) ir.Expr {
	f, t := home.frame, value.Type()
	there := &builder{}
	defer func() { s.saves[v] = append(s.saves[v], there.out...) }()
	switch {
	case f.memory != nil:
		const word = 8
		base, index := cell(t, start(f.memory), f.size)
		there.store(base, index, value)
		f.size += word
		return home.let(v.Name, load(cell(t, f.address, f.size-word)))
	case f.loop == nil:
		kept := &ir.Var{Name: v.Name, T: t, Mutable: true}
		f.kept = append(f.kept, kept)
		there.emit(ir.Set(kept, value))
		return home.let(v.Name, kept)
	}
	c := s.column(f, t)
	slot := ir.Index(c.slots())
	c.width.Value = ir.Index(c.slots() + 1)
	index := func(position, capacity *ir.Var) ir.Expr {
		if f.bySlot {
			return add(mul(slot, capacity), position)
		}
		return add(mul(position, c.width.Var), slot)
	}
	there.store(c.array, index(f.position, f.capacity), value)
	return home.let(v.Name, load(ir.ElementAt(t, c.backStart, index(f.backPosition, f.backCapacity), c.backSize)))
}

func (s *sweep) column(f *frame, t ir.Type) *column {
	for _, c := range f.columns {
		if c.array.T == t {
			return c
		}
	}
	c := &column{
		array:     &ir.Var{Name: "tape", T: t, Kind: ir.Array, Distinct: true, Extent: &ir.Var{Name: "size", T: ir.I64}},
		width:     ir.Let(&ir.Var{Name: "slots", T: ir.I64}, ir.Index(0)).(*ir.Assign),
		backStart: &ir.Var{Name: "tape", T: ir.Addr},
		backSize:  &ir.Var{Name: "size", T: ir.I64},
	}
	f.columns, s.constants = append(f.columns, c), append(s.constants, c.width)
	return c
}

// declareColumns emits the arrays of a loop, once its capacity is defined.
func (f *frame) declareColumns(b *builder) {
	for _, c := range f.columns {
		b.emit(ir.Let(c.array.Extent.(*ir.Var), mul(f.capacity, c.width.Var)))
		b.declare(c.array, true)
	}
}

// findColumns defines on the way back where the arrays are.
func (f *frame) findColumns(b *builder, capacity ir.Expr, starts []ir.Expr) {
	b.emit(ir.Let(f.backCapacity, capacity))
	for i, c := range f.columns {
		b.emit(ir.Let(c.backStart, starts[i]), ir.Let(c.backSize, mul(f.backCapacity, c.width.Var)))
	}
}
