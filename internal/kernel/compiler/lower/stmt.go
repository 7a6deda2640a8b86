package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

func (f *frame) statements(list []ast.Stmt) {
	for i, s := range list {
		if _, left := f.last().(*ir.Exit); left || f.exit.returned || f.withGotos(list[i:]) {
			return
		}
		f.statement(s, "")
	}
}

func (f *frame) statement(s ast.Stmt, label string) {
	if s == nil {
		return
	}
	defer f.at(s.Pos())()
	switch s := s.(type) {
	case *ast.EmptyStmt:
	case *ast.BlockStmt:
		f.statements(s.List)
	case *ast.LabeledStmt:
		f.statement(s.Stmt, s.Label.Name)
	case *ast.ExprStmt:
		if f.begin(s.X); f.hoisted[ast.Unparen(s.X)] == nil && !isCall(s.X) {
			f.value(s.X)
		}
	case *ast.DeclStmt:
		f.declaration(s.Decl.(*ast.GenDecl))
	case *ast.IncDecStmt:
		f.begin(s.X)
		p, code := f.target(s.X), map[token.Token]ir.Code{token.INC: ir.Add, token.DEC: ir.Sub}[s.Tok]
		v := p.read()
		v[0] = ir.New(code, v[0], ir.To(p.unit, ir.Index(1)))
		f.write(p, v, s.Pos())
	case *ast.AssignStmt:
		f.assignment(s)
	case *ast.ReturnStmt:
		f.returnStatement(s)
	case *ast.BranchStmt:
		f.branch(s)
	case *ast.IfStmt:
		f.ifStatement(s)
	case *ast.SwitchStmt:
		f.breakable(label, func() { f.switchStatement(s) })
	case *ast.TypeSwitchStmt:
		f.breakable(label, func() { f.typeSwitch(s) })
	case *ast.ForStmt:
		f.breakable(label, func() { f.forStatement(s) })
	case *ast.RangeStmt:
		f.rangeStatement(s, label)
	case *ast.GoStmt:
		f.refuse(s.Pos(), "a go statement", "the members of the batch, or the indices of a launch, run in parallel already")
	case *ast.DeferStmt:
		f.deferStatement(s)
	default:
		f.refuse(s.Pos(), "channels", usePlain)
	}
}

func isCall(e ast.Expr) bool {
	_, ok := ast.Unparen(e).(*ast.CallExpr)
	return ok
}

func (f *frame) ifStatement(s *ast.IfStmt) {
	f.statement(s.Init, "")
	var cond ir.Expr = ir.False
	// Package math asks whether it has assembly, and has the same in Go.
	if name := nameOf(s.Cond); name == nil || f.pkg.PkgPath != "math" || !strings.HasPrefix(name.Name, "haveArch") {
		cond = f.condition(s.Cond)
	}
	f.choose(cond, func() { f.statement(s.Body, "") }, func() { f.statement(s.Else, "") })
	if branch, ok := f.last().(*ir.If); ok && branch.Cond == cond {
		branch.Rare = f.isRare(s.Cond)
	}
}

func (f *frame) declaration(d *ast.GenDecl) {
	if d.Tok != token.VAR {
		return
	}
	for _, spec := range d.Specs {
		spec := spec.(*ast.ValueSpec)
		f.begin(spec.Values...)
		given := f.operands(spec.Values)
		for i, name := range spec.Names {
			if object := f.Info.Defs[name]; given == nil {
				f.declare(object, f.zero(f.shapeOf(object.Type())))
			} else {
				f.declare(object, f.assignable(given[i], f.shapeOf(object.Type())))
			}
		}
	}
}

// target returns the place that an assignment changes.
func (f *frame) target(e ast.Expr) place {
	p := f.place(e)
	if p.address == nil && len(p.parts) > 0 {
		if v, ok := p.parts[0].(*ir.Var); !ok || !v.Mutable {
			f.refuse(e.Pos(), "an assignment to the package variable "+types.ExprString(e), "change a local copy")
			return f.inMemory(p)
		}
	}
	return p
}

func (f *frame) assignment(s *ast.AssignStmt) {
	f.begin(slices.Concat(s.Lhs, s.Rhs)...)
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		f.assign(s.Lhs, f.operands(s.Rhs))
		return
	}
	operation := &ast.BinaryExpr{X: s.Lhs[0], OpPos: s.TokPos, Op: s.Tok - token.ADD_ASSIGN + token.ADD, Y: s.Rhs[0]}
	p := f.target(operation.X)
	v := f.binary(operation, p.shape, p.read(), f.value(operation.Y))
	if len(v) > 1 {
		v = f.keep(p.shape, v)
	}
	f.write(p, v, s.Pos())
}

// assign declares or changes the targets. All indices and values are read before any target changes.
func (f *frame) assign(targets []ast.Expr, given []operand) {
	places, values := make([]place, len(targets)), make([]value, len(targets))
	for i, target := range targets {
		id, _ := ast.Unparen(target).(*ast.Ident)
		switch object := f.Info.Defs[id]; {
		case id != nil && id.Name == "_":
			continue
		case object != nil:
			f.declare(object, f.assignable(given[i], f.shapeOf(object.Type())))
			continue
		}
		places[i] = f.target(target)
		if values[i] = f.assignable(given[i], places[i].shape); len(targets) == 1 && len(values[i]) == 1 {
			continue
		}
		if values[i] = f.keep(places[i].shape, values[i]); places[i].address != nil {
			places[i].address = f.freeze("t", places[i].address)
		}
	}
	for i, p := range places {
		if p.shape != nil {
			f.write(p, values[i], targets[i].Pos())
		}
	}
}
