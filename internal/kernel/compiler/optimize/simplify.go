// Package optimize rewrites a program into one that computes the same and runs faster.
package optimize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Simplify makes the changes that suit every processor: it turns arrays into variables or tables where it can,
// and drops what is not used.
func Simplify(p *ir.Program) {
	for _, f := range p.Funcs {
		f.Body = prune(splitArrays(f.Body, f.Results), f.Results)
	}
	for _, e := range p.Entries {
		e.Body = prune(splitArrays(e.Body, nil), nil)
	}
}

// arrayUse is what a function does with one local array.
type arrayUse struct {
	indices  map[uint64]bool // the constant ones
	variable bool            // it is indexed by a variable
	changed  bool            // after the constants that follow its declaration
	initial  []*ir.Store
}

// splitArrays makes a variable of each element of an array that only constants index, and a table of an array
// of constants. It changes results too.
func splitArrays(body []ir.Stmt, results []ir.Expr) []ir.Stmt {
	uses := arrayUses(body, results)
	elements := map[*ir.Var]map[uint64]*ir.Var{}
	initial := map[ir.Stmt]bool{}
	for array, use := range uses {
		switch {
		case !use.variable:
			elements[array] = map[uint64]*ir.Var{}
			for i := range use.indices {
				elements[array][i] = &ir.Var{Name: fmt.Sprintf("%s_%d", array.Name, i), T: array.T, Mutable: true}
			}
		case !use.changed:
			array.Kind, array.Values = ir.Table, slices.Repeat([]ir.Const{ir.Zero(array.T)}, int(array.Extent.(ir.Const).Bits))
			for _, store := range use.initial {
				array.Values[store.Index.(ir.Const).Bits], initial[store] = store.Value.(ir.Const), true
			}
		}
	}
	var replace func(ir.Expr) ir.Expr
	replace = func(e ir.Expr) ir.Expr {
		if load, ok := e.(*ir.Load); ok && elements[load.Base] != nil {
			return elements[load.Base][load.Index.(ir.Const).Bits]
		}
		return ir.WithChildren(e, replace)
	}
	for i := range results {
		results[i] = replace(results[i])
	}
	return ir.Rewrite(body, func(s ir.Stmt) (replacement []ir.Stmt) {
		for _, e := range ir.Operands(s) {
			*e = replace(*e)
		}
		switch s := s.(type) {
		case *ir.Declare:
			for _, i := range slices.Sorted(maps.Keys(elements[s.Var])) {
				replacement = append(replacement, ir.Let(elements[s.Var][i], ir.Zero(s.Var.T)))
			}
			if elements[s.Var] != nil || s.Var.Kind == ir.Table {
				return replacement
			}
		case *ir.Store:
			if initial[s] {
				return nil
			}
			if elements[s.Base] != nil {
				return []ir.Stmt{ir.Set(elements[s.Base][s.Index.(ir.Const).Bits], s.Value)}
			}
		}
		return []ir.Stmt{s}
	})
}

func arrayUses(body []ir.Stmt, results []ir.Expr) map[*ir.Var]*arrayUse {
	uses := map[*ir.Var]*arrayUse{}
	indexed := func(base *ir.Var, index ir.Expr) bool {
		c, constant := index.(ir.Const)
		if use := uses[base]; use != nil && constant && ir.Within(c, base.Extent) {
			use.indices[c.Bits] = true
			return true
		} else if use != nil {
			use.variable = true
		}
		return false
	}
	escaped := func(base *ir.Var) {
		if use := uses[base]; use != nil {
			use.variable, use.changed = true, true
		}
	}
	read := func(e ir.Expr) {
		if load, ok := e.(*ir.Load); ok {
			indexed(load.Base, load.Index)
		}
	}
	var scan func([]ir.Stmt)
	scan = func(body []ir.Stmt) {
		starting := map[*ir.Var]bool{} // the arrays whose declarations only constants have followed
		for _, s := range body {
			ir.VisitOperands(s, read)
			switch s := s.(type) {
			case *ir.Declare:
				uses[s.Var], starting[s.Var] = &arrayUse{indices: map[uint64]bool{}}, true
				continue
			case *ir.Store:
				c, constant := s.Value.(ir.Const)
				constant = constant && c.Finite() // C has no literal for the others.
				switch use := uses[s.Base]; {
				case s.Atomic != "":
					escaped(s.Base)
				case indexed(s.Base, s.Index) && constant && starting[s.Base]:
					use.initial = append(use.initial, s)
					continue
				case use != nil:
					use.changed = true
				}
			case *ir.Move:
				escaped(s.To)
				indexed(s.From, nil)
			case *ir.Assign:
				if base, ok := s.Value.(*ir.Var); ok {
					escaped(base)
				}
			}
			clear(starting)
			for _, inner := range ir.Bodies(s) {
				scan(*inner)
			}
		}
	}
	scan(body)
	for _, e := range results {
		ir.Visit(e, read)
	}
	return uses
}

// prune drops the assignments whose values nothing needs.
func prune(body []ir.Stmt, results []ir.Expr) []ir.Stmt {
	needed := map[*ir.Var]bool{}
	var need func(ir.Expr)
	need = func(e ir.Expr) {
		if v, ok := e.(*ir.Var); ok && !needed[v] {
			needed[v] = true
			if v.Kind == ir.Pointer {
				need(v.Extent)
			}
		}
	}
	unneeded := func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Assign:
			return !needed[s.Var]
		case *ir.If:
			return len(s.Then)+len(s.Else) == 0
		}
		return false
	}
	for _, e := range results {
		ir.Visit(e, need)
	}
	for count := -1; count != len(needed); {
		count = len(needed)
		for s := range ir.Statements(body) {
			if !unneeded(s) {
				ir.VisitOperands(s, need)
			}
		}
	}
	return ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		if store, ok := s.(*ir.Store); ok && !needed[store.Old] {
			store.Old = nil
		}
		if unneeded(s) {
			return nil
		}
		return []ir.Stmt{s}
	})
}
