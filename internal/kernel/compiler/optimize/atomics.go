package optimize

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// privateBytes is the stack that an entry may take for copies of its buffers.
const privateBytes = 64 << 10

// PrivatizeAtomics lets each CPU thread accumulate in its own copy of a small buffer that the entry only
// updates atomically, and merge that at the end. An atomic instruction takes some twenty cycles, and far
// more when cores contend for its element.
func PrivatizeAtomics(e *ir.Entry) {
	codes := accumulators(e)
	for _, arg := range e.Args {
		shared, code := arg.Data, codes[arg.Data]
		if code == "" {
			continue
		}
		capacity := ir.Index(privateBytes / len(codes) / (shared.T.Bits() / 8))
		own := &ir.Var{Name: shared.Name, T: shared.T, Kind: ir.Array, Extent: capacity}
		private := &ir.Var{Name: "private", T: ir.Bool}
		loop := ir.Rewrite(e.Body, func(s ir.Stmt) []ir.Stmt {
			store, ok := s.(*ir.Store)
			if !ok || store.Base != shared {
				return []ir.Stmt{s}
			}
			plain := &ir.Store{Base: own, Index: store.Index, Value: ir.New(code, &ir.Load{Base: own, Index: store.Index}, store.Value)}
			return []ir.Stmt{&ir.If{Cond: private, Then: []ir.Stmt{plain}, Else: []ir.Stmt{store}}}
		})
		i, identity := &ir.Var{Name: "i", T: ir.I64}, ir.Identity(code, shared.T)
		forEach := func(s ir.Stmt) ir.Stmt {
			return ir.When(private, &ir.For{Var: i, Lo: ir.Index(0), Hi: shared.Extent, Body: []ir.Stmt{s}})
		}
		sum := &ir.Load{Base: own, Index: i}
		touched := ir.New(ir.Ne, ir.Reinterpret(shared.T.Unsigned(), sum), ir.Reinterpret(shared.T.Unsigned(), identity))
		worthwhile := ir.New(ir.Le, shared.Extent, ir.New(ir.Min, capacity, ir.Exactly(ir.Sub, e.Hi, e.Lo)))
		for _, other := range e.Args {
			if other.Data != nil && other.Data != shared {
				worthwhile = ir.New(ir.And, worthwhile, apart(shared, other.Data))
			}
		}
		e.Body = slices.Concat(
			[]ir.Stmt{&ir.Declare{Var: own, Junk: true}, ir.Let(private, worthwhile), forEach(&ir.Store{Base: own, Index: i, Value: identity})},
			loop,
			[]ir.Stmt{forEach(ir.When(touched, &ir.Store{Base: shared, Index: i, Value: sum, Atomic: code}))},
		)
	}
}

// apart returns the condition that two buffers share no memory.
func apart(a, b *ir.Var) ir.Expr {
	precedes := func(a, b *ir.Var) ir.Expr {
		return ir.New(ir.Le, ir.AddressOf(a, a.Extent), ir.AddressOf(b, ir.Index(0)))
	}
	return ir.New(ir.Or, precedes(a, b), precedes(b, a))
}

// accumulators returns the whole buffers whose only use is one atomic operation, with no use of its result.
func accumulators(e *ir.Entry) map[*ir.Var]ir.Code {
	codes, uses := map[*ir.Var]ir.Code{}, map[ir.Expr]int{}
	escapes := ir.Mentions(e.Body, func(e ir.Expr) bool { v, ok := e.(*ir.Var); return ok && v.Kind == ir.Memory }) ||
		ir.Contains(e.Body, func(c *ir.Call) bool {
			return slices.ContainsFunc(c.Args, func(arg ir.Expr) bool { return arg.Type() == ir.Addr })
		}) ||
		ir.Contains(e.Body, func(a *ir.Assign) bool { return a.Var.Kind == ir.Pointer })
	for s := range ir.Statements(e.Body) {
		ir.VisitOperands(s, func(e ir.Expr) {
			uses[e]++
			if address := ir.As(e, ir.Address); address != nil && !escapes {
				uses[address.Args[0]]-- // A test for overlap reads nothing.
			}
		})
		store, ok := s.(*ir.Store)
		if ok && store.Atomic != "" && store.Old == nil && store.Base.Kind == ir.Buffer && !store.Base.Distinct {
			if codes[store.Base] == "" || codes[store.Base] == store.Atomic {
				codes[store.Base] = store.Atomic
				uses[store.Base]--
			}
		}
	}
	for base := range codes {
		if uses[base] > 0 {
			delete(codes, base)
		}
	}
	return codes
}
