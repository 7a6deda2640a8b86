package fresh

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
)

// members is what decides whether a new method would change the meaning of the code.
type members struct {
	// types are the named types and the struct types that are used.
	types []types.Type
	// selected are the fields and methods that are named, in a selector or in an interface.
	selected []types.Object
	// asserted are the methods that a type assertion or a type switch asks for.
	asserted []types.Object
	// assertsAny says that an assertion is to a type parameter, which may be any of the interfaces.
	assertsAny bool
}

// absence says that a type does not declare a method of that name, and must not gain one.
type absence struct {
	*types.Named
	method string
}

func addMember(list *[]types.Object, member types.Object) {
	if !slices.ContainsFunc(*list, func(o types.Object) bool { return o.Id() == member.Id() }) {
		*list = append(*list, member)
	}
}

func (m *members) noteType(t types.Type) {
	if _, ok := t.(*types.Named); ok {
		m.types = append(m.types, t)
	}
}

func (u *uses) noteMembers(n ast.Node) {
	switch n := n.(type) {
	case *ast.StructType:
		if t := u.Info.TypeOf(n); t != nil {
			u.types = append(u.types, t)
		}
	case *ast.InterfaceType:
		for _, method := range methodsOf(u.Info.TypeOf(n)) {
			addMember(&u.selected, method)
		}
	case *ast.SelectorExpr:
		if selection := u.Info.Selections[n]; selection != nil {
			addMember(&u.selected, selection.Obj())
		}
	case *ast.TypeAssertExpr:
		u.noteAssertion(n.Type)
	case *ast.TypeSwitchStmt:
		for _, clause := range n.Body.List {
			for _, t := range clause.(*ast.CaseClause).List {
				u.noteAssertion(t)
			}
		}
	}
}

func (u *uses) noteAssertion(to ast.Expr) {
	t := u.Info.TypeOf(to)
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		u.assertsAny = true
	}
	for _, method := range methodsOf(t) {
		addMember(&u.asserted, method)
	}
}

// methodsOf returns the methods of an interface, and none for any other type or nil.
func methodsOf(t types.Type) []*types.Func {
	if t == nil || !types.IsInterface(t) {
		return nil
	}
	return slices.Collect(t.Underlying().(*types.Interface).Methods())
}

func (m *members) assertedMethods() []types.Object {
	if m.assertsAny {
		return slices.Concat(m.asserted, m.selected)
	}
	return m.asserted
}

func lookUp(t types.Type, member types.Object) (found types.Object, depth int) {
	found, path, _ := types.LookupFieldOrMethod(t, true, member.Pkg(), member.Name())
	return found, len(path) - 1
}

// useAssertedMethods uses the methods that decide an assertion, which may never be called.
func (u *uses) useAssertedMethods() {
	for known := -1; known != len(u.visited); {
		known = len(u.visited)
		for _, t := range u.types {
			for _, method := range u.assertedMethods() {
				if found, _ := lookUp(t, method); found != nil {
					u.object(found)
				}
			}
		}
	}
}

// absences returns the methods that would take the place of a promoted field or method, or change an assertion.
func (u *uses) absences() (all []absence) {
	forbid := func(t types.Type, member types.Object) {
		named, ok := t.(*types.Named)
		if !ok || types.IsInterface(t) || isPointer(t) || !member.Exported() && member.Pkg() != named.Obj().Pkg() {
			return
		}
		if found, depth := lookUp(t, member); found == nil || depth > 0 {
			all = append(all, absence{named.Origin(), member.Name()})
		}
	}
	for _, t := range u.types {
		for _, method := range u.assertedMethods() {
			forbid(t, method)
		}
		for _, member := range u.selected {
			_, depth := lookUp(t, member)
			for level := []types.Type{t}; depth > 0; depth-- {
				for _, outer := range level {
					forbid(outer, member)
				}
				level = embedded(level)
			}
		}
	}
	slices.SortFunc(all, func(a, b absence) int {
		return cmp.Or(cmp.Compare(a.Obj().Pkg().Path(), b.Obj().Pkg().Path()), cmp.Compare(a.Obj().Name(), b.Obj().Name()), cmp.Compare(a.method, b.method))
	})
	return slices.Compact(all)
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok || t.Underlying() == types.Typ[types.UnsafePointer]
}

// embedded returns the types that these embed, without their pointers.
func embedded(outer []types.Type) (inner []types.Type) {
	for _, t := range outer {
		s, ok := t.Underlying().(*types.Struct)
		if !ok {
			continue
		}
		for field := range s.Fields() {
			t := types.Unalias(field.Type())
			if pointer, ok := t.(*types.Pointer); ok {
				t = types.Unalias(pointer.Elem())
			}
			if field.Embedded() {
				inner = append(inner, t)
			}
		}
	}
	return inner
}
