package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// target is a loop or a switch that a break or a continue can name.
type target struct {
	name          string
	leave, repeat func() // the second is nil for a switch
}

func (f *frame) breakable(name string, build func()) {
	label := &ir.Label{Name: "break"}
	f.targets = append(f.targets, &target{name: name, leave: func() { f.emit(&ir.Exit{Label: label}) }})
	f.labeled(label, f.capture(build))
	f.targets = f.targets[:len(f.targets)-1]
}

func (f *frame) branch(s *ast.BranchStmt) {
	if s.Tok == token.FALLTHROUGH {
		return
	}
	if s.Tok == token.GOTO && f.labels[s.Label.Name] != nil {
		f.labels[s.Label.Name]()
		return
	}
	for _, t := range slices.Backward(f.targets) {
		switch {
		case s.Label != nil && s.Label.Name != t.name:
		case s.Tok == token.BREAK:
			t.leave()
			return
		case s.Tok == token.CONTINUE && t.repeat != nil:
			t.repeat()
			return
		}
	}
	f.exit.outer.jump(f, func(parent *frame) { parent.branch(s) })
}

// segments emits the parts one after another, each of which but the first starts where its label's block ends.
func (b *builder) segments(labels []*ir.Label, part func(i int)) {
	body := b.capture(func() { part(0) })
	for i, label := range labels {
		body = b.capture(func() {
			b.emit(&ir.Block{Label: label, Body: body})
			part(i + 1)
		})
	}
	b.emit(body...)
}

// gotos yields the goto statements of a function's code.
func gotos(code ast.Node) (all []*ast.BranchStmt) {
	ast.Inspect(code, func(n ast.Node) bool {
		if s, ok := n.(*ast.BranchStmt); ok && s.Tok == token.GOTO {
			all = append(all, s)
		}
		_, literal := n.(*ast.FuncLit)
		return !literal
	})
	return all
}

// withGotos emits the rest of a list if its first statement has a goto to a label in it, or is the target of one.
// A jump forwards leaves a block. A jump backwards starts a loop again, which then leaves the block of its label.
func (f *frame) withGotos(list []ast.Stmt) bool {
	var labels []*ast.Ident
	starts := []int{0}
	for i, s := range list {
		for labeled, ok := s.(*ast.LabeledStmt); ok; labeled, ok = labeled.Stmt.(*ast.LabeledStmt) {
			labels, starts = append(labels, labeled.Label), append(starts, i)
		}
	}
	if labels == nil {
		return false
	}
	jumps := gotos(&ast.BlockStmt{List: list})
	involvesFirst := func(jump *ast.BranchStmt) bool {
		i := slices.IndexFunc(labels, func(label *ast.Ident) bool { return label.Name == jump.Label.Name })
		return i >= 0 && (jump.Pos() < list[0].End() || starts[i+1] == 0)
	}
	if !slices.ContainsFunc(jumps, involvesFirst) {
		return false
	}

	again, done := &ir.Label{Name: "continue"}, &ir.Label{Name: "break"}
	state, ends := f.let("label", ir.Index(0), true), make([]*ir.Label, len(labels))
	var dispatch []ir.Stmt
	current := 0
	for i, label := range labels {
		ends[i] = &ir.Label{Name: label.Name}
		f.labels[label.Name] = func() {
			if current <= i {
				f.emit(&ir.Exit{Label: ends[i]})
			} else {
				f.emit(ir.Set(state, ir.Index(i+1)), &ir.Exit{Label: again})
			}
		}
		if slices.ContainsFunc(jumps, func(jump *ast.BranchStmt) bool { return jump.Label.Name == label.Name && jump.Pos() > label.Pos() }) {
			dispatch = append(dispatch, ir.When(ir.New(ir.Eq, state, ir.Index(i+1)), &ir.Exit{Label: ends[i]}))
		}
	}
	f.declareEarly(list, dispatch != nil)
	starts = append(starts, len(list))
	body := f.capture(func() {
		f.segments(ends, func(i int) {
			if current = i; i == 0 {
				f.emit(dispatch...)
			}
			for _, s := range list[starts[i]:starts[i+1]] {
				f.statement(s, "")
			}
		})
	})
	if dispatch != nil {
		round := &ir.Block{Label: again, Body: append(body, &ir.Exit{Label: done})}
		body = []ir.Stmt{&ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Pos: f.Position(list[0].Pos()), Body: []ir.Stmt{round}}}}}
	}
	f.emit(body...)
	return true
}

// declareEarly gives a place to each variable that a list declares, since the blocks around its parts would end it.
func (f *frame) declareEarly(list []ast.Stmt, repeats bool) {
	for _, s := range list {
		for labeled, ok := s.(*ast.LabeledStmt); ok; labeled, ok = s.(*ast.LabeledStmt) {
			s = labeled.Stmt
		}
		_, assigns := s.(*ast.AssignStmt)
		if _, declares := s.(*ast.DeclStmt); !assigns && !declares {
			continue
		}
		ast.Inspect(s, func(n ast.Node) bool {
			id, _ := n.(*ast.Ident)
			if v, ok := f.Info.Defs[id].(*types.Var); ok && v.Kind() == types.LocalVar {
				use := f.usages[v]
				if repeats && (use.shared() || use.captured && f.shapeOf(v.Type()).hasArray()) {
					f.refuse(id.Pos(), "a variable that is pointed to between a label and a goto back to it", "declare it before the label")
				}
				use.assigned, use.captured = true, use.shared()
				f.places[v], f.early[v] = f.store(v.Name(), f.shapeOf(v.Type()), f.zero(f.shapeOf(v.Type())), use), true
			}
			_, literal := n.(*ast.FuncLit)
			return !literal
		})
	}
}

func clausesOf(body *ast.BlockStmt) (clauses []*ast.CaseClause) {
	for _, clause := range body.List {
		clauses = append(clauses, clause.(*ast.CaseClause))
	}
	return clauses
}

// firstMatch runs the first clause that has a matching expression, or else the default.
func (f *frame) firstMatch(clauses []*ast.CaseClause, matches func(ast.Expr) ir.Expr, run func(i int)) {
	var try func(i int)
	try = func(i int) {
		switch {
		case i == len(clauses):
			if i := slices.IndexFunc(clauses, func(c *ast.CaseClause) bool { return c.List == nil }); i >= 0 {
				run(i)
			}
		case clauses[i].List == nil:
			try(i + 1)
		default:
			restore := f.at(clauses[i].Pos())
			cond := matches(clauses[i].List[0])
			for _, e := range clauses[i].List[1:] {
				cond = f.shortCircuit(ir.Or, cond, func() ir.Expr { return matches(e) })
			}
			f.choose(cond, func() { run(i) }, func() { try(i + 1) })
			restore()
		}
	}
	try(0)
}

func fallsThrough(clause *ast.CaseClause) bool {
	if len(clause.Body) == 0 {
		return false
	}
	last := clause.Body[len(clause.Body)-1]
	for labeled, ok := last.(*ast.LabeledStmt); ok; labeled, ok = last.(*ast.LabeledStmt) {
		last = labeled.Stmt
	}
	branch, ok := last.(*ast.BranchStmt)
	return ok && branch.Tok == token.FALLTHROUGH
}

func (f *frame) switchStatement(s *ast.SwitchStmt) {
	f.statement(s.Init, "")
	matches := f.condition
	if s.Tag != nil {
		f.begin(s.Tag)
		tag := operand{f.shapeOfExpr(s.Tag), f.keep(f.shapeOfExpr(s.Tag), f.value(s.Tag))}
		matches = func(e ast.Expr) ir.Expr {
			f.begin(e)
			return f.same(tag, f.operand(e))
		}
	}
	clauses := clausesOf(s.Body)
	if !slices.ContainsFunc(clauses, fallsThrough) {
		f.firstMatch(clauses, matches, func(i int) { f.statements(clauses[i].Body) })
		return
	}
	starts, leave := make([]*ir.Label, len(clauses)), f.targets[len(f.targets)-1].leave
	for i := range starts {
		starts[i] = &ir.Label{Name: "case"}
	}
	f.segments(starts, func(i int) {
		if i == 0 {
			f.firstMatch(clauses, matches, func(i int) { f.emit(&ir.Exit{Label: starts[i]}) })
		} else {
			f.statements(clauses[i-1].Body)
		}
		if i == 0 || !fallsThrough(clauses[i-1]) {
			leave()
		}
	})
}

func (f *frame) typeSwitch(s *ast.TypeSwitchStmt) {
	f.statement(s.Init, "")
	var guard ast.Expr
	if assignment, ok := s.Assign.(*ast.AssignStmt); ok {
		guard = assignment.Rhs[0]
	} else {
		guard = s.Assign.(*ast.ExprStmt).X
	}
	subject := ast.Unparen(guard).(*ast.TypeAssertExpr).X
	f.begin(subject)
	box, clauses := f.keep(f.shapeOfExpr(subject), f.value(subject)), clausesOf(s.Body)
	f.firstMatch(clauses, func(e ast.Expr) ir.Expr {
		if f.Info.Types[e].IsNil() {
			return ir.New(ir.Eq, box[0], ir.Index(0))
		}
		return f.holds(box, f.shapeOfExpr(e))
	}, func(i int) {
		if object := f.Info.Implicits[clauses[i]]; object != nil {
			f.declare(object, contents(box, f.shapeOf(object.Type())))
		}
		f.statements(clauses[i].Body)
	})
}
