package derive

import (
	"math"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// structurer takes the blocks and exits out of a normal form, so that a list of statements runs whole or not at all.
// An exit sets a flag, which guards what it would skip. Every loop becomes a For.
type structurer struct {
	builder
	flags map[*ir.Label]*ir.Var
	// leaves has the condition, at the end of an iteration, that it is the last.
	leaves map[*ir.For]ir.Expr
}

// list emits body, and returns the labels outside it that it may exit to.
func (st *structurer) list(body []ir.Stmt) (exits []*ir.Label) {
	for i, s := range body {
		st.at(s)
		rest := body[i+1:]
		switch s := s.(type) {
		case *ir.Exit:
			st.emit(ir.Set(st.flags[s.Label], ir.True))
			return []*ir.Label{s.Label}
		case *ir.If:
			own := *s
			if ends(s.Then) {
				own.Else, rest = slices.Concat(s.Else, rest), nil
			} else if ends(s.Else) {
				own.Then, rest = slices.Concat(s.Then, rest), nil
			}
			for _, side := range ir.Bodies(&own) {
				*side = st.capture(func() { exits = append(exits, st.list(*side)...) })
			}
			st.emit(&own)
		case *ir.Block:
			st.flags[s.Label] = st.variable("left", ir.False)
			exits = slices.DeleteFunc(st.list(s.Body), func(label *ir.Label) bool { return label == s.Label })
		case *ir.Loop:
			exits = st.loop(ir.For{Var: &ir.Var{Name: "iteration", T: ir.I64}, Lo: ir.Index(0), Hi: ir.Index(math.MaxInt64), Body: s.Body, Pos: s.Pos, Polls: s.Polls})
		case *ir.For:
			exits = st.loop(*s)
		default:
			st.emit(s)
		}
		if len(exits) > 0 && len(rest) > 0 {
			guard := &ir.If{Cond: st.let("on", ir.New(ir.Not, st.left(exits)))}
			guard.Then = st.capture(func() { exits = append(exits, st.list(rest)...) })
			st.emit(guard)
		}
		if len(exits) > 0 || len(rest) == 0 {
			break
		}
	}
	return exits
}

func ends(body []ir.Stmt) bool {
	if len(body) == 0 {
		return false
	}
	_, exit := body[len(body)-1].(*ir.Exit)
	return exit
}

func (st *structurer) left(labels []*ir.Label) ir.Expr {
	var left ir.Expr = ir.False
	for i, label := range labels {
		if slices.Index(labels, label) == i {
			left = ir.New(ir.Or, left, st.let("left", st.flags[label]))
		}
	}
	return left
}

func (st *structurer) loop(loop ir.For) (exits []*ir.Label) {
	loop.Body = st.capture(func() {
		if exits = st.list(loop.Body); len(exits) > 0 {
			st.leaves[&loop] = st.left(exits)
		}
	})
	st.emit(&loop)
	return exits
}
