package vector

import (
	"cmp"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// stage is one loop over the lanes, with the scalar code that goes before it.
type stage struct {
	index       int
	placeholder *ir.Block
	// scalar says that the lanes must run in order.
	scalar bool

	guards      []ir.Expr // conditions for going on, which are the same in all lanes
	definitions []sink    // scalar statements
	failures    []ir.Expr
	sinks       []sink
	// turn, if it is set, is the first of the partialSums lanes that the loop works on at a time.
	turn *ir.Var

	// The statements, in order: scalar ones, the lanes' values, the lanes' effects, and scalar ones again.
	before, values, effects, after []ir.Stmt
}

// sink makes a statement, or nil, from nodes of the graph once those have been given variables.
type sink struct {
	nodes []ir.Expr
	make  func(values []ir.Expr) ir.Stmt
}

func (b *block) newStage() *stage {
	s := &stage{index: len(b.stages), placeholder: &ir.Block{}}
	b.stages, b.code = append(b.stages, s), append(b.code, s.placeholder)
	return s
}

func (b *block) current() *stage { return b.stages[len(b.stages)-1] }

// define will set *target to the value of e, which is the same in all lanes.
func (s *stage) define(e ir.Expr, target *ir.Expr) {
	s.definitions = append(s.definitions, sink{[]ir.Expr{e}, func(values []ir.Expr) ir.Stmt {
		*target = values[0]
		return nil
	}})
}

// start defines v as e, which is the same in all lanes.
func (s *stage) start(v *ir.Var, e ir.Expr) {
	s.definitions = append(s.definitions, sink{[]ir.Expr{e}, func(values []ir.Expr) ir.Stmt { return ir.Let(v, values[0]) }})
}

func (s *stage) save(lane, array *ir.Var, e ir.Expr) {
	s.sinks = append(s.sinks, sink{[]ir.Expr{e}, func(values []ir.Expr) ir.Stmt {
		return &ir.Store{Base: array, Index: ir.Narrow(ir.I64, lane), Value: ir.To(array.T, values[0])}
	}})
}

func (s *stage) store(store scatter) {
	s.sinks = append(s.sinks, sink{[]ir.Expr{store.Index, store.Value, store.cond}, func(values []ir.Expr) ir.Stmt {
		store.Index, store.Value = values[0], values[1]
		if store.cond == ir.True {
			return &store.Store
		}
		return ir.When(values[2], &store.Store)
	}})
}

func (s *stage) reduce(v *ir.Var, code ir.Code, term ir.Expr) {
	s.sinks = append(s.sinks, sink{[]ir.Expr{term}, func(values []ir.Expr) ir.Stmt { return ir.Set(v, ir.New(code, v, values[0])) }})
}

// array returns memory for a value of each lane. A bool takes 32 bits, so as not to need longer vectors.
func (b *block) array(name string, t ir.Type) *ir.Var {
	if t == ir.Bool {
		t = ir.I32
	}
	array := &ir.Var{Name: name + "_lanes", T: t, Kind: ir.Array}
	b.arrays = append(b.arrays, array)
	return array
}

// restored returns a lane's element of an array, as it is when a stage starts.
func (b *block) restored(array *ir.Var, t ir.Type, s *stage) ir.Expr {
	element := &ir.Load{Base: array, Index: b.wideLane}
	b.nodes[element] = &node{id: len(b.nodes), home: s, varies: true}
	return b.intern(fromElement(element, t))
}

func fromElement(element ir.Expr, t ir.Type) ir.Expr {
	if t == ir.Bool {
		return ir.New(ir.Ne, element, ir.Zero(ir.I32))
	}
	return element
}

// countUses finds the nodes that are needed, and gives up if scalar work would outweigh them.
func (b *block) countUses() {
	// So much work hides in the wait for a sum, or for a store.
	const minParallelWork = 6
	work := 0
	var use func(ir.Expr)
	use = func(e ir.Expr) {
		n := b.info(e)
		if n.uses++; n.uses > 1 {
			return
		}
		if op, ok := e.(*ir.Op); ok && n.varies && !n.cheap && n.carried == 0 {
			work++
			if op.Code.Info().Cost > 0 {
				work += minParallelWork / 2
			}
		}
		for _, child := range ir.Children(e) {
			use(child)
		}
	}
	for _, s := range b.stages {
		if len(s.failures) > 0 {
			var failure ir.Expr = ir.False
			for _, cond := range s.failures {
				failure = b.op(ir.Or, failure, cond)
			}
			s.reduce(b.failed, ir.Or, b.to(ir.U32, failure))
			s.after = append(s.after, ir.When(ir.New(ir.Ne, b.failed, ir.Zero(ir.U32)), &ir.Exit{Label: b.redo}))
		}
		nodes := s.guards
		for _, sink := range slices.Concat(s.definitions, s.sinks) {
			nodes = slices.Concat(nodes, sink.nodes)
		}
		for _, e := range nodes {
			use(e)
		}
	}
	for _, e := range slices.Concat(b.fits, b.disjoint) {
		use(e)
	}
	if b.serial != nil && work < minParallelWork {
		panic(obstacleError(b.serialReason))
	}
	// What passes from the lanes to the scalar loop goes through memory, and so does each element of a long stride.
	const mostPassed = 8
	if b.passed() > mostPassed || b.serial != nil && (b.strided > mostPassed || b.steps > mostSteps/3) {
		panic(obstacleError(b.serialReason))
	}
	// Each lookup has some five operations for its index and its check.
	if len(b.gathered) > 0 && !b.divergent && work < minParallelWork+5*len(b.gathered) {
		panic(errLookups)
	}
}

// passed counts the values that the scalar loop at the end takes from the lanes.
func (b *block) passed() (count int) {
	if b.serial == nil {
		return 0
	}
	seen := map[ir.Expr]bool{}
	var visit func(ir.Expr)
	visit = func(e ir.Expr) {
		if n := b.info(e); !seen[e] && n.carried != 0 {
			seen[e] = true
			for _, child := range ir.Children(e) {
				visit(child)
			}
		} else if !seen[e] && n.varies && !n.cheap {
			seen[e], count = true, count+1
		}
	}
	for _, sink := range b.serial.sinks {
		for _, e := range sink.nodes {
			visit(e)
		}
	}
	return count
}

// emit returns the code of a block, which has at most left iterations.
func (b *block) emit(left ir.Expr) []ir.Stmt {
	lanes := b.lanes()
	for _, s := range b.stages {
		own := s.before
		s.before = nil
		b.emitGuards(s, s.guards)
		if s == b.first {
			count := ir.New(ir.Min, left, lanes)
			for _, fit := range b.fits {
				count = ir.New(ir.Min, count, b.value(fit, nil))
			}
			s.before = append(s.before, ir.Let(b.count, count), ir.When(ir.New(ir.Lt, b.count, b.fewestLanes()), &ir.Exit{Label: b.redo}),
				ir.Set(b.stop, ir.Exactly(ir.Add, b.start, b.count)))
			b.emitGuards(s, b.disjoint)
		}
		for _, sink := range s.definitions {
			if made := b.make(sink, nil); made != nil {
				s.before = append(s.before, made)
			}
		}
		s.before = append(s.before, own...)
		for _, sink := range s.sinks {
			s.effects = append(s.effects, b.make(sink, s))
		}
	}
	var declarations []ir.Stmt
	for _, array := range b.arrays {
		array.Extent = lanes
		declarations = append(declarations, &ir.Declare{Var: array, Junk: true})
	}
	if b.optimistic {
		b.variables = append(b.variables, b.failed)
	}
	for _, v := range b.variables {
		declarations = append(declarations, ir.Let(v, ir.Zero(v.T)))
	}
	code := ir.Rewrite(b.code, func(placeholder ir.Stmt) []ir.Stmt {
		i := slices.IndexFunc(b.stages, func(s *stage) bool { return s.placeholder == placeholder })
		if i < 0 {
			return []ir.Stmt{placeholder}
		}
		s := b.stages[i]
		if len(s.effects) == 0 {
			return slices.Concat(s.before, s.after)
		}
		return slices.Concat(s.before, b.loopOf(s), s.after)
	})
	return slices.Concat(declarations, code, b.finish, b.writeBack)
}

// maxUnrolledStatements is the length of a loop whose own work hides the loads and stores of its sums.
const maxUnrolledStatements = 8

func (b *block) loopOf(s *stage) []ir.Stmt {
	count := ir.Narrow(ir.I32, b.count)
	loop := &ir.For{Var: b.lane, Lo: ir.Zero(ir.I32), Hi: count, Body: slices.Concat(s.values, s.effects), Vector: !s.scalar, Scalar: s.scalar, Short: s.scalar}
	if s.turn == nil {
		return []ir.Stmt{loop}
	}
	// A whole turn has a constant count. Unrolled, it keeps the sums in registers.
	end, done := ir.Exactly(ir.Add, s.turn, ir.Int(ir.I32, partialSums)), &ir.Label{Name: "break"}
	loop.Lo = s.turn
	i := &ir.Var{Name: "i", T: ir.I32}
	whole := &ir.For{
		Var: i, Lo: ir.Zero(ir.I32), Hi: ir.Int(ir.I32, partialSums), Vector: true, Short: len(loop.Body) <= maxUnrolledStatements,
		Body: slices.Concat([]ir.Stmt{ir.Let(b.lane, ir.Exactly(ir.Add, s.turn, i))}, loop.Body),
	}
	return []ir.Stmt{ir.Let(s.turn, ir.Zero(ir.I32)), &ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Body: []ir.Stmt{
		ir.When(ir.New(ir.Gt, end, count), &ir.Exit{Label: done}),
		whole,
		ir.Set(s.turn, end),
	}}}}, loop}
}

// fewestLanes returns the count below which the scalar loop is faster.
func (b *block) fewestLanes() ir.Const {
	if slices.ContainsFunc(b.stages, func(s *stage) bool { return s.turn != nil }) {
		return ir.Index(minSummedLanes)
	}
	return ir.Index(minLanes)
}

func (b *block) lanes() ir.Const {
	switch {
	case b.innerGathers > 0 && !b.divergent:
		return ir.Index(gatheringLanes)
	case b.divergent:
		return ir.Index(divergentLanes)
	case len(b.stages) > 1 || b.leaves:
		return ir.Index(bufferedLanes)
	case b.optimistic || b.loop.Polls:
		return ir.Index(optimisticLanes)
	}
	return ir.Index(maxLanes)
}

func (b *block) emitGuards(s *stage, guards []ir.Expr) {
	for _, guard := range guards {
		failed := ir.New(ir.Not, b.value(guard, nil))
		s.before = append(s.before, ir.When(failed, &ir.Exit{Label: b.redo}))
	}
}

func (b *block) make(sink sink, in *stage) ir.Stmt {
	values := make([]ir.Expr, len(sink.nodes))
	for i, e := range sink.nodes {
		// In the scalar loop, an effect changes what the next one would read.
		if values[i] = b.value(e, in); in != nil && b.info(e).carried != 0 {
			values[i] = temporary(&in.values, "next", values[i])
		}
	}
	return sink.make(values)
}

// value returns an expression for the node e in the lanes of a stage, or with nil, in scalar code.
func (b *block) value(e ir.Expr, in *stage) ir.Expr {
	n := b.info(e)
	home, code := n.home, &n.home.values
	switch {
	case ir.Children(e) == nil:
		return e
	case !n.varies:
		home, code = nil, &n.home.before
	case n.cheap:
		return ir.WithChildren(e, func(child ir.Expr) ir.Expr { return b.value(child, in) })
	case n.carried != 0:
		home, code = b.serial, &b.serial.values
	}
	if n.value == nil {
		n.value = ir.WithChildren(e, func(child ir.Expr) ir.Expr { return b.value(child, home) })
		// Every load comes before the stage's stores.
		if _, load := e.(*ir.Load); load || n.uses > 1 || n.name != "" || home != in {
			n.value = temporary(code, n.name, n.value)
		}
	}
	if home == nil || home == in {
		return n.value
	}
	if n.spilled == nil {
		n.spilled = b.array(cmp.Or(n.name, "t"), e.Type())
		home.effects = append(home.effects, &ir.Store{Base: n.spilled, Index: b.wideLane, Value: ir.To(n.spilled.T, n.value)})
	}
	return fromElement(&ir.Load{Base: n.spilled, Index: b.wideLane}, e.Type())
}

func temporary(code *[]ir.Stmt, name string, value ir.Expr) *ir.Var {
	v := &ir.Var{Name: cmp.Or(name, "t"), T: value.Type()}
	*code = append(*code, ir.Let(v, value))
	return v
}
