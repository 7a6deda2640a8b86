package optimize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// arrayUse is what a function does with one local array.
type arrayUse struct {
	cells    map[int]*ir.Var // by byte, for the constant indices
	variable bool            // it is indexed by a variable
	changed  bool            // after the constants that follow its declaration
	initial  []*ir.Store
}

// promote makes a variable of each element of an array that only constants index, and a table of an array of
// constants. It reports whether it found any.
func promote(f *ir.Func) (changed bool) {
	uses := arrayUses(f)
	initial := map[ir.Stmt]bool{}
	for array, use := range uses {
		switch {
		case !use.variable:
		case !use.changed && array.T != ir.Raw && len(use.initial) > 0:
			array.Kind, array.Values = ir.Table, slices.Repeat([]ir.Expr{ir.Zero(array.T)}, int(array.Extent.(ir.Const).Bits))
			for _, store := range use.initial {
				array.Values[store.Index.(ir.Const).Bits], initial[store] = store.Value, true
			}
			use.cells = nil
		default:
			delete(uses, array)
		}
	}
	if len(uses) == 0 {
		return false
	}
	cell := func(base *ir.Var, index ir.Expr) *ir.Var {
		if array, offset, ok := ir.Cell(base, index); ok && uses[array] != nil {
			return uses[array].cells[offset]
		}
		return nil
	}
	var replace func(ir.Expr) ir.Expr
	replace = func(e ir.Expr) ir.Expr {
		if load, ok := e.(*ir.Load); ok && cell(load.Base, load.Index) != nil {
			return cell(load.Base, load.Index)
		}
		return ir.WithChildren(e, replace)
	}
	for i := range f.Results {
		f.Results[i] = replace(f.Results[i])
	}
	f.Body = ir.Rewrite(f.Body, func(s ir.Stmt) (replacement []ir.Stmt) {
		for _, e := range ir.Operands(s) {
			*e = replace(*e)
		}
		declare, _ := s.(*ir.Declare)
		switch store, _ := s.(*ir.Store); {
		case declare != nil && uses[declare.Var] != nil:
			cells := uses[declare.Var].cells
			for _, offset := range slices.Sorted(maps.Keys(cells)) {
				replacement = append(replacement, ir.Let(cells[offset], ir.Zero(cells[offset].T)))
			}
		case initial[s]:
		case store != nil && cell(store.Base, store.Index) != nil:
			replacement = []ir.Stmt{ir.Set(cell(store.Base, store.Index), store.Value)}
		default:
			return []ir.Stmt{s}
		}
		for _, made := range replacement {
			*made.Line() = *s.Line()
		}
		return replacement
	})
	return true
}

type useFinder struct {
	uses map[*ir.Var]*arrayUse
}

func arrayUses(f *ir.Func) map[*ir.Var]*arrayUse {
	u := useFinder{map[*ir.Var]*arrayUse{}}
	u.statements(f.Body)
	for _, e := range f.Results {
		u.read(e)
	}
	return u.uses
}

func (u useFinder) escape(base *ir.Var) {
	if use := u.uses[base]; use != nil {
		use.variable, use.changed = true, true
	}
}

// index notes an access, and reports whether its place is constant.
func (u useFinder) index(base *ir.Var, index ir.Expr) bool {
	array, offset, constant := ir.Cell(base, index)
	if address := ir.As(index, ir.Address); address != nil {
		u.read(address.Args[1])
	} else {
		u.read(index)
	}
	use := u.uses[array]
	switch {
	case use == nil:
	case !constant:
		use.variable = true
	case use.cells[offset] == nil:
		name := array.Name
		if part, ok := array.Parts[offset]; ok {
			name += part
		} else if array.T != ir.Raw && array.Extent != ir.Index(1) {
			name = fmt.Sprintf("%s[%d]", name, offset/array.T.Size())
		}
		use.cells[offset] = &ir.Var{Name: name, T: base.T, Mutable: true, Unordered: array.Unordered}
	}
	return constant && use != nil
}

func (u useFinder) read(e ir.Expr) {
	switch e := e.(type) {
	case *ir.Load:
		u.index(e.Base, e.Index)
	case *ir.Var:
		u.escape(e)
	case *ir.Op:
		for _, arg := range e.Args {
			u.read(arg)
		}
	}
}

func (u useFinder) statements(body []ir.Stmt) {
	starting := map[*ir.Var]bool{} // the arrays whose declarations only constants have followed
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Declare:
			if extent, constant := s.Var.Extent.(ir.Const); constant && extent.Bits <= maxStackArray {
				u.uses[s.Var], starting[s.Var] = &arrayUse{cells: map[int]*ir.Var{}}, true
			}
			continue
		case *ir.Store:
			u.read(s.Value)
			_, constant := s.Value.(ir.Const)
			switch array := ir.BaseOf(s.Base, s.Index); {
			case u.index(s.Base, s.Index) && s.Atomic == "" && constant && starting[s.Base]:
				u.uses[array].initial = append(u.uses[array].initial, s)
				continue
			case s.Atomic != "":
				u.escape(array)
			case u.uses[array] != nil:
				u.uses[array].changed = true
			}
		case *ir.Move:
			u.read(s.Count)
			u.read(s.ToIndex)
			u.read(s.FromIndex)
			if u.escape(s.To); u.uses[s.From] != nil {
				u.uses[s.From].variable = true
			}
		default:
			for _, e := range ir.Operands(s) {
				u.read(*e)
			}
		}
		clear(starting)
		for _, inner := range ir.Bodies(s) {
			u.statements(*inner)
		}
	}
}
