package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"math"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// loopBody emits the body of the innermost loop.
func (f *frame) loopBody(body *ast.BlockStmt) {
	label := &ir.Label{Name: "continue"}
	f.targets[len(f.targets)-1].repeat = func() { f.emit(&ir.Exit{Label: label}) }
	f.labeled(label, f.capture(func() { f.statement(body, "") }))
}

// counted emits a loop from lo to below hi. In each iteration, start declares the Go variables.
func (f *frame) counted(name string, lo, hi ir.Expr, loop ast.Stmt, body *ast.BlockStmt, start func(i ir.Expr)) *ir.For {
	s := &ir.For{Var: &ir.Var{Name: name, T: ir.I64}, Lo: f.freeze("from", lo), Hi: f.freeze("to", hi), Pos: f.Position(loop.Pos()), Bounded: f.pkg.Own()}
	s.Body = f.capture(func() {
		start(s.Var)
		f.loopBody(body)
	})
	f.emit(s)
	return s
}

// exactly binds a loop's variable to a count that is in its type's range. No variable comes between them, so
// that the optimizer sees through an index of a narrower type.
func (f *frame) exactly(object types.Object, i ir.Expr, use usage) {
	s := f.shapeOf(object.Type())
	if v := (value{ir.Narrow(s.unit, i)}); use.assigned || use.addressed {
		f.places[object] = f.store(object.Name(), s, v, use)
	} else {
		f.places[object] = s.holding(v)
	}
}

// lasting returns the loop's variables that all its iterations share, if code can tell.
func (f *frame) lasting(names ...ast.Expr) (objects []types.Object) {
	for _, name := range names {
		if use := f.usages[f.variable(name)]; (use.addressed || use.captured) && f.SharesLoopVariables(name.Pos()) {
			objects = append(objects, f.variable(name))
		}
	}
	return objects
}

// rangeVariables declares or assigns the key and the value.
func (f *frame) rangeVariables(s *ast.RangeStmt, given []operand) {
	targets := []ast.Expr{s.Key, s.Value}[:min(len(given), 2)]
	for len(targets) > 0 && targets[len(targets)-1] == nil {
		targets = targets[:len(targets)-1]
	}
	f.begin(targets...)
	f.assign(targets, given)
}

func (f *frame) rangeStatement(s *ast.RangeStmt, label string) {
	if f.begin(s.X); s.Tok == token.DEFINE {
		for _, object := range f.lasting(s.Key, s.Value) {
			f.places[object], f.early[object] = f.newPlace(object.Name(), f.shapeOf(object.Type())), true
		}
	}
	switch over := f.shapeOfExpr(s.X); over.kind {
	case function:
		f.rangeOverFunction(s, label)
	case foreign:
		f.refuseForeign(s.X.Pos(), over)
	case text:
		f.breakable(label, func() { f.rangeOverRunes(s, over) })
	default:
		f.breakable(label, func() { f.rangeOverElements(s, over) })
	}
}

func (f *frame) rangeOverRunes(s *ast.RangeStmt, over *shape) {
	whole, at, leave := f.keep(over, f.value(s.X)), f.let("at", ir.Index(0), true), f.targets[len(f.targets)-1].leave
	f.emit(&ir.Loop{Pos: f.Position(s.Pos()), Bounded: true, Body: f.capture(func() {
		f.choose(ir.New(ir.Ge, at, whole[sliceLen]), leave, nil)
		decoded := f.invoke(callee{Func: f.Support("Decode")}, []value{whole, {at}}, token.NoPos)
		f.rangeVariables(s, []operand{{f.basic(types.Int), value{at}}, {f.basic(types.Int32), decoded[0]}})
		f.emit(ir.Set(at, decoded[1][0]))
		f.loopBody(s.Body)
	})})
}

func (f *frame) rangeOverElements(s *ast.RangeStmt, over *shape) {
	var count ir.Expr
	var element *shape
	var whole value
	key, keyOnly := f.basic(types.Int), s.Value == nil || types.ExprString(s.Value) == "_"
	switch {
	case over.kind == scalar:
		if key, count = over, f.scalar(s.X); over.unit == ir.U64 {
			count = ir.New(ir.Min, count, ir.Int(ir.U64, math.MaxInt64))
		}
		count = ir.To(ir.I64, count)
	case over.kind == array && keyOnly:
		count = ir.Index(over.length)
	case over.kind == pointer && keyOnly:
		count = ir.Index(over.element().length)
	default:
		p := f.place(s.X)
		if over.kind != array || !f.untouched(s.X, s.Body) {
			p = f.store(types.ExprString(s.X), over, p.read(), usage{})
		}
		element, whole = f.sequence(p)
		count = whole[sliceLen]
	}
	name, _ := s.Key.(*ast.Ident)
	if name == nil || name.Name == "_" {
		name = &ast.Ident{Name: "i"}
	}
	loop := f.counted(name.Name, ir.Index(0), count, s, s.Body, func(i ir.Expr) {
		given, rest := []operand{{key, value{ir.To(key.unit, i)}}}, *s
		if object := f.Info.Defs[name]; object != nil && !f.early[object] {
			f.exactly(object, i, f.usages[object])
			rest.Key = &ast.Ident{Name: "_"}
		}
		if !keyOnly {
			given = append(given, operand{element, element.item(whole[sliceData], i, count).read()})
		}
		f.rangeVariables(&rest, given)
	})
	loop.Bounded = loop.Bounded || over.kind != scalar
}

// untouched reports whether e names an array that body cannot change, so that a range needs no copy of it.
func (f *frame) untouched(e ast.Expr, body *ast.BlockStmt) bool {
	array := f.variable(e)
	return array != nil && !f.usages[array].shared() && !f.usagesIn(body)[array].assigned
}

func (f *frame) forStatement(s *ast.ForStmt) {
	init, _ := s.Init.(*ast.AssignStmt)
	var shared []types.Object
	if init != nil && init.Tok == token.DEFINE && f.lasting(init.Lhs...) == nil {
		if f.countedFor(s, init) {
			return
		}
		for _, name := range init.Lhs {
			if f.usages[f.variable(name)].shared() {
				shared = append(shared, f.variable(name))
			}
		}
	}
	f.statement(s.Init, "")
	// Each iteration has variables of its own, which shows only if they are shared. These hold their addresses.
	for _, object := range shared {
		f.places[object] = place{shape: f.places[object].shape, address: f.let(object.Name(), f.places[object].address, true)}
	}
	leave := f.targets[len(f.targets)-1].leave
	f.emit(&ir.Loop{Pos: f.Position(s.Pos()), Bounded: f.pkg.Own(), Body: f.capture(func() {
		if s.Cond != nil {
			f.choose(ir.New(ir.Not, f.condition(s.Cond)), leave, nil)
		}
		f.loopBody(s.Body)
		for _, object := range shared {
			p := f.places[object]
			f.emit(ir.Set(p.address.(*ir.Var), f.store(object.Name(), p.shape, p.read(), usage{addressed: true}).address))
		}
		f.statement(s.Post, "")
	})})
}

// countedFor emits a loop such as "for i := a; i < b; i += c", if its count is known when it starts.
func (f *frame) countedFor(s *ast.ForStmt, init *ast.AssignStmt) bool {
	cond, _ := s.Cond.(*ast.BinaryExpr)
	object := f.variable(init.Lhs[0])
	if cond == nil || len(init.Lhs) != 1 || object == nil || f.variable(cond.X) != object {
		return false
	}
	changes := f.usagesIn(s.Body)
	t, step := f.shapeOf(object.Type()), f.stepOf(s.Post, object)
	if t.kind != scalar || !t.unit.IsInteger() || t.unit == ir.U64 || changes[object].assigned || changes[object].addressed {
		return false
	}
	changes[object] = usage{assigned: true}
	inclusive := cond.Op == token.LEQ || cond.Op == token.GEQ
	upward, downward := cond.Op == token.LSS || cond.Op == token.LEQ, cond.Op == token.GTR || cond.Op == token.GEQ
	// A narrow variable that steps over its bound can wrap. For 64 bits that would take an absurd bound.
	canWrap := t.unit != ir.I64 && (inclusive || step != 1 && step != -1)
	if (step <= 0 || !upward) && (step >= 0 || !downward) || canWrap || !f.invariant(cond.Y, changes) {
		return false
	}
	first := f.freeze("from", ir.To(ir.I64, f.condition(init.Rhs[0])))
	bound := ir.To(ir.I64, f.condition(cond.Y))
	bind := func(i ir.Expr) { f.exactly(object, i, usage{}) }
	if inclusive && upward {
		bound = ir.New(ir.Add, ir.New(ir.Min, bound, ir.Index(math.MaxInt64-1)), ir.Index(1))
	} else if inclusive {
		bound = ir.New(ir.Sub, ir.New(ir.Max, bound, ir.Index(math.MinInt64+1)), ir.Index(1))
	}
	if step == 1 {
		f.counted(object.Name(), first, bound, s, s.Body, bind)
		return true
	}
	low, high := first, f.freeze("to", bound)
	if downward {
		low, high = high, low
	}
	distance := ir.To(ir.U64, ir.New(ir.Sub, ir.New(ir.Sub, high, low), ir.Index(1)))
	steps := ir.New(ir.Min, ir.New(ir.Div, distance, ir.Int(ir.U64, max(step, -step))), ir.Int(ir.U64, math.MaxInt64-1))
	count := ir.New(ir.Select, ir.New(ir.Lt, low, high), ir.New(ir.Add, ir.To(ir.I64, steps), ir.Index(1)), ir.Index(0))
	loop := f.counted("step", ir.Index(0), count, s, s.Body, func(i ir.Expr) {
		bind(f.freeze(object.Name(), ir.New(ir.Add, first, ir.New(ir.Mul, i, ir.Int(ir.I64, step)))))
	})
	if step == -1 {
		loop.Distance = ir.New(ir.Sub, high, low)
	}
	return true
}

// stepOf returns the small constant that a statement adds to a variable, or 0.
func (f *frame) stepOf(s ast.Stmt, object types.Object) int64 {
	signs := map[token.Token]int64{token.INC: 1, token.DEC: -1, token.ADD_ASSIGN: 1, token.SUB_ASSIGN: -1}
	switch s := s.(type) {
	case *ast.IncDecStmt:
		if f.variable(s.X) == object {
			return signs[s.Tok]
		}
	case *ast.AssignStmt:
		if c := f.Info.Types[s.Rhs[0]].Value; c != nil && signs[s.Tok] != 0 && f.variable(s.Lhs[0]) == object && f.shapeOf(object.Type()).unit.IsInteger() {
			if step := constantOf(ir.I64, c).Int(); step == int64(int32(step)) {
				return signs[s.Tok] * step
			}
		}
	}
	return 0
}

// invariant reports whether e reads no memory that can change, and none of the variables that do.
func (f *frame) invariant(e ast.Expr, changes map[types.Object]usage) bool {
	invariant := true
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			invariant = invariant && !changes[f.Info.Uses[n]].assigned && !f.usages[f.Info.Uses[n]].shared()
		case *ast.IndexExpr, *ast.StarExpr, *ast.FuncLit:
			invariant = false
		case *ast.UnaryExpr:
			invariant = invariant && n.Op != token.ARROW
		case *ast.SelectorExpr:
			invariant = invariant && (f.Info.Selections[n] == nil || !f.Info.Selections[n].Indirect())
		case *ast.CallExpr:
			name := f.builtinOf(n)
			converts := f.Info.Types[n.Fun].IsType() && f.shapeOfExpr(n).kind == scalar
			invariant = invariant && (converts || name == "len" || name == "min" || name == "max")
		}
		return invariant
	})
	return invariant
}
