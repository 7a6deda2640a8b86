package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// Variable is what the source says of a package variable's value.
type Variable struct {
	Decl Decl
	Spec *ast.ValueSpec
	// Inits are the init functions that name it.
	Inits []Decl
	// Change, if it is valid, is a place elsewhere that may change it.
	Change token.Pos
}

// VariableOf describes a package variable. It reports false if Go code does not give it its value.
func (p *Program) VariableOf(v *types.Var) (Variable, bool) {
	decl, ok := p.DeclOf(v)
	if !ok || decl.File.Package.Opaque() {
		return Variable{}, false
	}
	general, found := decl.Node.(*ast.GenDecl), Variable{Decl: decl}
	for _, spec := range general.Specs {
		if spec := spec.(*ast.ValueSpec); slices.ContainsFunc(spec.Names, func(name *ast.Ident) bool { return name.Pos() == v.Pos() }) {
			found.Spec = spec
		}
	}
	for _, doc := range []*ast.CommentGroup{general.Doc, found.Spec.Doc} {
		if doc != nil && slices.ContainsFunc(doc.List, func(c *ast.Comment) bool {
			return strings.HasPrefix(c.Text, "//go:embed") || strings.HasPrefix(c.Text, "//go:linkname")
		}) && len(found.Spec.Values) == 0 {
			return Variable{}, false
		}
	}
	for _, user := range p.mentions(decl.File.Package, v.Name()) {
		ast.PreorderStack(user.Node, nil, func(n ast.Node, stack []ast.Node) bool {
			if id, ok := n.(*ast.Ident); !ok || p.Info.Uses[id] != v {
				return true
			}
			switch writes, shares := p.useOf(n.(ast.Expr), stack); {
			case !writes && !shares:
			case isInit(user.Node) && user.File.Package == decl.File.Package && user.File.Package != p.Root:
				if !slices.Contains(found.Inits, user) {
					found.Inits = append(found.Inits, user)
				}
			// Published code passes its tables around, and only reads them.
			case writes || !user.File.Package.Published() && user.File.Package.reached[user.Node]&whole == 0:
				found.Change = n.Pos()
			}
			return true
		})
	}
	return found, true
}

// useOf reports whether the code around e assigns to a part of it, and whether it hands out a way to do so.
func (p *Program) useOf(e ast.Expr, stack []ast.Node) (writes, shares bool) {
	for _, parent := range slices.Backward(stack) {
		switch parent := parent.(type) {
		case *ast.ParenExpr, *ast.StarExpr:
			e = parent.(ast.Expr)
			continue
		case *ast.IndexExpr:
			if parent.X == e {
				e = parent
				continue
			}
		case *ast.SelectorExpr:
			if selection := p.Info.Selections[parent]; selection == nil || selection.Kind() == types.FieldVal {
				e = parent
				continue
			} else if HasPointerReceiver(selection.Obj()) {
				return false, true
			}
		case *ast.AssignStmt:
			writes = slices.Contains(parent.Lhs, e)
		case *ast.IncDecStmt:
			writes = true
		case *ast.RangeStmt:
			if parent.X == e {
				return false, parent.Value != nil && refers(p.Info.TypeOf(parent.Value))
			}
			writes = true
		case *ast.UnaryExpr:
			shares = parent.Op == token.AND
		case *ast.SliceExpr:
			if parent.X == e {
				e = parent
				continue
			}
		case *ast.CallExpr:
			switch name := types.ExprString(parent.Fun); {
			case name == "len" || name == "cap" || name == "copy" && parent.Args[0] != e:
				return false, false
			case name == "copy" || name == "clear":
				writes = true
			}
		}
		break
	}
	return writes, shares || refers(p.Info.TypeOf(e))
}

// HasPointerReceiver reports whether an object is a method that takes a pointer.
func HasPointerReceiver(object types.Object) bool {
	method, ok := object.(*types.Func)
	if !ok || method.Signature().Recv() == nil {
		return false
	}
	_, pointer := types.Unalias(method.Signature().Recv().Type()).(*types.Pointer)
	return pointer
}

// refers reports whether a copy of a value gives access to the original's numbers.
func refers(t types.Type) bool {
	if t == nil {
		return true
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Map:
		return true
	case *types.Array:
		return refers(t.Elem())
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return refers(field.Type()) })
	}
	return false
}
