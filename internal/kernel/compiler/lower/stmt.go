package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// target is a loop or a switch that a break or a continue can name.
type target struct {
	name                    string
	breakLabel, repeatLabel *ir.Label // the second is nil for a switch
}

func (f *frame) statements(list []ast.Stmt) {
	for _, s := range list {
		if _, left := f.last().(*ir.Exit); left || f.exit.returned {
			return
		}
		f.statement(s, "")
	}
}

func (f *frame) statement(s ast.Stmt, label string) {
	switch s := s.(type) {
	case nil, *ast.EmptyStmt:
	case *ast.BlockStmt:
		f.statements(s.List)
	case *ast.LabeledStmt:
		f.statement(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		f.begin(s.X)
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.IncDecStmt:
		f.begin(s.X)
		p, code := f.place(s.X), ir.Add
		if s.Tok == token.DEC {
			code = ir.Sub
		}
		f.write(p, value{ir.New(code, p.at[0], ir.To(p.t, ir.Index(1)))}, s.Pos())
	case *ast.AssignStmt:
		f.assignment(s)
	case *ast.ReturnStmt:
		f.returnStatement(s)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.IfStmt:
		f.statement(s.Init, "")
		call, _ := s.Cond.(*ast.CallExpr)
		rare := call != nil && f.calls(call, "kernel.rare")
		f.choose(f.condition(s.Cond), rare, func() { f.statement(s.Body, "") }, func() { f.statement(s.Else, "") })
	case *ast.SwitchStmt:
		f.breakable(label, func() { f.switchStatement(s) })
	case *ast.ForStmt:
		f.breakable(label, func() { f.forStatement(s) })
	case *ast.RangeStmt:
		f.breakable(label, func() { f.rangeStatement(s) })
	default:
		panic(fmt.Sprintf("the check let a %T pass", s))
	}
}

// choose emits a branch, or only the side that a constant condition takes.
func (f *frame) choose(cond ir.Expr, rare bool, yes, no func()) {
	switch cond {
	case ir.True:
		yes()
	case ir.False:
		no()
	default:
		f.emit(&ir.If{Cond: cond, Then: f.capture(yes), Else: f.capture(no), Rare: rare})
	}
}

func (f *frame) breakable(name string, build func()) {
	t := &target{name: name, breakLabel: &ir.Label{Name: "break"}}
	f.targets = append(f.targets, t)
	f.labeled(t.breakLabel, f.capture(build))
	f.targets = f.targets[:len(f.targets)-1]
}

func (f *frame) branch(s *ast.BranchStmt) {
	for _, t := range slices.Backward(f.targets) {
		switch {
		case s.Label != nil && s.Label.Name != t.name:
		case s.Tok == token.BREAK:
			f.emit(&ir.Exit{Label: t.breakLabel})
			return
		case s.Tok == token.CONTINUE && t.repeatLabel != nil:
			f.emit(&ir.Exit{Label: t.repeatLabel})
			return
		}
	}
}

func (f *frame) declaration(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		f.begin(spec.Values...)
		values := f.values(spec.Values, len(spec.Names))
		for i, name := range spec.Names {
			if object := f.Info.Defs[name]; values == nil {
				f.declare(object, f.shapeOf(object.Type()).zero())
			} else {
				f.declare(object, values[i])
			}
		}
	}
}

// values returns the count values of a list of expressions, or of one call.
func (f *frame) values(exprs []ast.Expr, count int) (values []value) {
	if len(exprs) == 1 && count > 1 {
		return f.shapeOfExpr(exprs[0]).split(f.value(exprs[0]))
	}
	for _, e := range exprs {
		values = append(values, f.value(e))
	}
	return values
}

func (f *frame) assignment(s *ast.AssignStmt) {
	f.begin(slices.Concat(s.Lhs, s.Rhs)...)
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		f.assign(s.Lhs, f.values(s.Rhs, len(s.Lhs)))
		return
	}
	operation := &ast.BinaryExpr{X: s.Lhs[0], OpPos: s.TokPos, Op: s.Tok - token.ADD_ASSIGN + token.ADD, Y: s.Rhs[0]}
	p := f.place(operation.X)
	f.write(p, value{f.binary(operation, p.at[0], f.scalar(operation.Y))}, s.Pos())
}

// assign declares or changes the targets. All indices and values are read before any target changes.
func (f *frame) assign(targets []ast.Expr, values []value) {
	places := make([]place, len(targets))
	for i, target := range targets {
		id, _ := ast.Unparen(target).(*ast.Ident)
		if id != nil && (id.Name == "_" || f.Info.Defs[id] != nil) {
			f.declare(f.Info.Defs[id], values[i])
			continue
		}
		places[i] = f.place(target)
		if len(targets) == 1 && len(values[i]) == 1 {
			continue
		}
		values[i], places[i].at = f.freezeAll(values[i]), slices.Clone(places[i].at)
		for j, at := range places[i].at {
			if element, ok := at.(*ir.Load); ok {
				places[i].at[j] = &ir.Load{Base: f.freeze("t", element.Base).(*ir.Var), Index: f.freeze("t", element.Index)}
			}
		}
	}
	for i, p := range places {
		if p.shape != nil {
			f.write(p, values[i], targets[i].Pos())
		}
	}
}

func (f *frame) switchStatement(s *ast.SwitchStmt) {
	f.statement(s.Init, "")
	tag, tagShape := value{ir.True}, scalarShape(ir.Bool)
	if s.Tag != nil {
		f.begin(s.Tag)
		tag, tagShape = f.freezeAll(f.value(s.Tag)), f.shapeOfExpr(s.Tag)
	}
	var clauses []*ast.CaseClause
	for _, clause := range s.Body.List {
		clauses = append(clauses, clause.(*ast.CaseClause))
	}
	matches := func(e ast.Expr) ir.Expr {
		if s.Tag == nil {
			return f.condition(e)
		}
		f.begin(e)
		return tagShape.equal(tag, f.value(e))
	}
	var try func(i int)
	try = func(i int) {
		switch {
		case i == len(clauses):
			if i := slices.IndexFunc(clauses, func(c *ast.CaseClause) bool { return c.List == nil }); i >= 0 {
				f.statements(bodyOf(clauses[i:]))
			}
		case clauses[i].List == nil:
			try(i + 1)
		default:
			cond := matches(clauses[i].List[0])
			for _, e := range clauses[i].List[1:] {
				cond = f.shortCircuit(ir.Or, cond, func() ir.Expr { return matches(e) })
			}
			f.choose(cond, false, func() { f.statements(bodyOf(clauses[i:])) }, func() { try(i + 1) })
		}
	}
	try(0)
}

// bodyOf returns the statements of the first clause, and of those that it falls through to.
func bodyOf(clauses []*ast.CaseClause) []ast.Stmt {
	body := clauses[0].Body
	if len(body) > 0 {
		if last, ok := body[len(body)-1].(*ast.BranchStmt); ok && last.Tok == token.FALLTHROUGH {
			return slices.Concat(body[:len(body)-1], bodyOf(clauses[1:]))
		}
	}
	return body
}
