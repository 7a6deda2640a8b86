package ir

import (
	"reflect"
	"slices"
)

// Duplicate returns new statements that do what body does, with other scalars in the place of some. The copy defines
// the same variables and labels as body, so neither may stand inside the other.
func Duplicate(body []Stmt, scalars map[*Var]*Var) []Stmt {
	var replace func(e Expr) Expr
	replace = func(e Expr) Expr {
		if v, ok := e.(*Var); ok && scalars[v] != nil {
			return scalars[v]
		}
		return WithChildren(e, replace)
	}
	result := make([]Stmt, len(body))
	for i, original := range body {
		fresh := reflect.New(reflect.TypeOf(original).Elem())
		fresh.Elem().Set(reflect.ValueOf(original).Elem())
		result[i] = fresh.Interface().(Stmt)
		switch s := result[i].(type) {
		case *Declare:
			continue // Its operand belongs to the variable.
		case *Assign:
			s.Var = replace(s.Var).(*Var)
		case *Block:
			if s.Spread != nil {
				s.Spread = new(*s.Spread)
				s.Spread.Reductions = slices.Clone(s.Spread.Reductions)
				for j, r := range s.Spread.Reductions {
					s.Spread.Reductions[j].Var = replace(r.Var).(*Var)
				}
			}
		case *Call:
			s.Args = slices.Clone(s.Args)
		}
		for _, e := range Operands(result[i]) {
			*e = replace(*e)
		}
		for _, inner := range Bodies(result[i]) {
			*inner = Duplicate(*inner, scalars)
		}
	}
	return result
}
