package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Operations returns a function that counts, as [Cost] does, the operations of a statement that has no others inside.
func Operations() func(ir.Stmt) (fixed, looped int) {
	known := costs{}
	return func(s ir.Stmt) (fixed, looped int) { return known.of([]ir.Stmt{s}, nil) }
}
