package depend

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Sharing says how the indices of a launch share its slices.
type Sharing struct {
	// Independent says that the indices may run at once, if the slices do not overlap.
	Independent bool
	// Divisions has a number for each argument. If two are the same and not 0, each index has the same
	// elements to itself in both, so the two may be one slice.
	Divisions []int
	Notes     []Note
}

// Note tells the author what was done about elements that several indices may touch.
type Note struct {
	Pos  token.Position
	Text string
}

// Share decides whether the indices of a launch can run at once, and makes updates atomic where that lets them.
// If the author has promised that they can, it changes nothing.
func Share(e *ir.Entry, promised bool) Sharing {
	t := trace(e)
	sharing := Sharing{Independent: true, Divisions: make([]int, len(e.Args))}
	var divisions []division
	updates := map[*ir.Store]*ir.Store{}
	for i, arg := range e.Args {
		if arg.Data == nil {
			continue
		}
		accesses := t.accessesOf(arg.Data)
		if !arg.Changed {
			for j := range accesses {
				accesses[j].written = false
			}
		}
		if d, ok := t.visits[e.Loop][0].divide(accesses); ok {
			if !slices.ContainsFunc(divisions, d.equal) {
				divisions = append(divisions, d)
			}
			sharing.Divisions[i] = 1 + slices.IndexFunc(divisions, d.equal)
			continue
		}
		write := slices.IndexFunc(accesses, func(a access) bool { return a.written && !isAtomic(a) })
		if write < 0 {
			write = slices.IndexFunc(accesses, func(a access) bool { return a.written })
		}
		if promised || write < 0 || all(accesses, isAtomic) || t.ticketed(accesses) {
			continue
		}
		note := Note{accesses[write].pos(), "several indices may update one element of " + arg.Data.Name + ", so the update is atomic"}
		if advice, ok := atomicForms(accesses, e.Fast, updates); !ok {
			note.Text = fmt.Sprintf("the indices run in order, since several may touch one element of %s%s; "+
				"if they never do, add the option independent", arg.Data.Name, advice)
			if sharing.Independent {
				sharing.Independent, sharing.Notes = false, nil
			}
		} else if !sharing.Independent {
			continue
		}
		sharing.Notes = append(sharing.Notes, note)
	}
	if sharing.Independent {
		for store, atomic := range updates {
			*store = *atomic
		}
	}
	return sharing
}

// accessesOf returns the accesses that may be to a buffer.
func (t *tracer) accessesOf(buffer *ir.Var) []access {
	var accesses []access
	for _, a := range t.accesses {
		if a.buffer != buffer && a.buffer.Kind == ir.Pointer && t.mayReach(a, buffer) {
			a.span, a.defined = span{buffer, t.anywhere(), t.anywhere()}, slices.Contains(a.complete, buffer)
		}
		if a.buffer == buffer {
			accesses = append(accesses, a)
		}
	}
	return accesses
}

func all(accesses []access, f func(access) bool) bool {
	return !slices.ContainsFunc(accesses, func(a access) bool { return !f(a) })
}

// isAtomic leaves out the elements that an atomic statement reads on its way.
func isAtomic(a access) bool {
	store, ok := a.by.(*ir.Store)
	return ok && store.Atomic != "" && loadsOf(store, a.buffer) == 0
}

// loadsOf counts the loads in a store that may read the buffer.
func loadsOf(store *ir.Store, buffer *ir.Var) (n int) {
	ir.VisitOperands(store, func(e ir.Expr) {
		if load, ok := e.(*ir.Load); ok && (load.Base == buffer || load.Base.Kind == ir.Memory) {
			n++
		}
	})
	return n
}

// ticketed reports whether the accesses are divided by the values of a counter, each of which only one index gets.
func (t *tracer) ticketed(accesses []access) bool {
	return slices.ContainsFunc(t.accesses, func(a access) bool {
		store, ok := a.by.(*ir.Store)
		if !ok || store.Old == nil || store.Atomic != ir.Add || !store.Old.T.IsInteger() || a.lo.latest() >= t.index {
			return false
		}
		step, isConstant := store.Value.(ir.Const)
		if !isConstant || step.Bits == 0 || !all(t.accessesOf(a.buffer), func(other access) bool { return other.by == a.by }) {
			return false
		}
		_, ok = divide(accesses, t.fixed[store.Old].latest(), t.index)
		return ok
	})
}

// atomicForms adds the atomic form of each access to forms, if they are all updates whose order does not matter.
func atomicForms(accesses []access, fast bool, forms map[*ir.Store]*ir.Store) (advice string, ok bool) {
	var code ir.Code
	for _, a := range accesses {
		store, ok := a.by.(*ir.Store)
		if !ok || store.Base != a.buffer || store.Old != nil || store.Base.T.Bits() < 32 {
			return "", false
		}
		if !isAtomic(a) {
			forms[store] = atomicForm(store)
			store = forms[store]
		}
		if store == nil || code != "" && store.Atomic != code {
			return "", false
		}
		code = store.Atomic
	}
	if code == ir.Add && accesses[0].buffer.T.IsFloat() && !fast {
		return ", and only the option fast lets floats be added in any order", false
	}
	return "", true
}

// atomicForm returns a store such as x[k] = x[k] + v as one atomic step, or nil.
func atomicForm(store *ir.Store) *ir.Store {
	op, ok := store.Value.(*ir.Op)
	if !ok || store.Atomic != "" || loadsOf(store, store.Base) != 1 {
		return nil
	}
	isElement := func(i int) bool { return ir.Same(op.Args[i], &ir.Load{Base: store.Base, Index: store.Index}) }
	atomic := &ir.Store{Base: store.Base, Index: store.Index, Atomic: op.Code, Pos: store.Pos}
	switch commutes := op.Code == ir.Add || op.Code == ir.Min || op.Code == ir.Max; {
	case commutes && isElement(0):
		atomic.Value = op.Args[1]
	case commutes && isElement(1):
		atomic.Value = op.Args[0]
	case op.Code == ir.Sub && isElement(0):
		atomic.Atomic, atomic.Value = ir.Add, ir.New(ir.Neg, op.Args[1])
	case op.Code == ir.MulAdd && isElement(2):
		atomic.Atomic, atomic.Value = ir.Add, ir.New(ir.Mul, op.Args[0], op.Args[1])
	default:
		return nil
	}
	return atomic
}
