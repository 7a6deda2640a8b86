package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Again is [Simplify] for a function whose code a pass has made. If flat is set, it inlines functions of numbers too,
// as far as the budget goes.
func Again(f *ir.Func, flat bool) {
	o := &optimizer{funcs: map[*ir.Func]*summary{}, callers: map[*ir.Func]int{}, absorbed: map[*ir.Func]bool{}, flat: flat}
	for count := -1; count != len(o.funcs); {
		count = len(o.funcs)
		o.simplify(f)
		for _, called := range ir.Reached(f) {
			o.simplify(called)
		}
	}
}

// WrittenParams returns the parameters through which f may write.
func WrittenParams(f *ir.Func) map[*ir.Var]bool {
	written := map[*ir.Var]bool{}
	for w := range followPointers(append(ir.Reached(f), f))[f].writes {
		written[w.object] = true
	}
	return written
}
