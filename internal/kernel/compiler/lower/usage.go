package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

// usage says what code does with a variable after its declaration.
type usage struct{ assigned, addressed, captured bool }

// shared reports whether the variable can be read or changed by code that does not name it here.
func (u usage) shared() bool { return u.addressed || u.assigned && u.captured }

func (f *frame) usagesIn(code ast.Node) map[types.Object]usage {
	usages := map[types.Object]usage{}
	note := func(e ast.Expr, assigned, addressed bool) {
		if object := f.holder(e); object != nil {
			u := usages[object]
			usages[object] = usage{u.assigned || assigned, u.addressed || addressed, u.captured}
		}
	}
	ast.PreorderStack(code, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			note(n.X, true, false)
		case *ast.RangeStmt:
			note(n.Key, true, false)
			note(n.Value, true, false)
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				note(target, true, false)
			}
		case *ast.UnaryExpr:
			note(n.X, false, n.Op == token.AND)
		case *ast.SliceExpr:
			note(n.X, false, f.shapeOfExpr(n.X).kind == array)
		case *ast.SelectorExpr:
			if s := f.Info.Selections[n]; s != nil && s.Kind() == types.MethodVal && source.HasPointerReceiver(s.Obj()) {
				note(n.X, false, f.shapeOfExpr(n.X).kind != pointer)
			}
		case *ast.Ident:
			if v, ok := f.Info.Uses[n].(*types.Var); ok && f.captures(stack, n, v) {
				u := usages[v]
				usages[v] = usage{u.assigned || v.Kind() == types.ResultVar, u.addressed, true}
			}
		}
		return true
	})
	return usages
}

// captures reports whether a use of v lies in a closure, and its declaration outside.
func (f *frame) captures(stack []ast.Node, use *ast.Ident, v *types.Var) bool {
	within := func(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }
	return slices.ContainsFunc(stack, func(n ast.Node) bool {
		loop, isLoop := n.(*ast.RangeStmt)
		_, isLiteral := n.(*ast.FuncLit)
		return (isLiteral || isLoop && !within(use.Pos(), loop.X) && f.shapeOfExpr(loop.X).kind == function) && !within(v.Pos(), n)
	})
}

// holder returns the variable whose own memory e is a part of, or nil.
func (f *frame) holder(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return f.Info.Uses[e]
	case *ast.SelectorExpr:
		if f.Info.Selections[e] != nil && f.shapeOfExpr(e.X).kind == record {
			return f.holder(e.X)
		}
	case *ast.IndexExpr:
		if f.shapeOfExpr(e.X).kind == array {
			return f.holder(e.X)
		}
	}
	return nil
}

// variable returns what e names, or nil if it is more than a name.
func (l *lowerer) variable(e ast.Expr) types.Object {
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		return l.Info.ObjectOf(id)
	}
	return nil
}
