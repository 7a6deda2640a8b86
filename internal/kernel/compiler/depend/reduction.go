package depend

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Freedom says how the contributions to a reduction may be grouped. Each allows what the earlier ones do.
type Freedom int

const (
	// ByIteration lets each iteration have a partial value, if those are combined one by one and in order.
	ByIteration Freedom = iota
	// ByRange lets each range of iterations have one, if those are combined in order.
	ByRange
	// AnyOrder allows any grouping, in any order.
	AnyOrder
)

// Reduction is a variable that a loop only combines with other values.
type Reduction struct {
	ir.Reduction
	Freedom Freedom
}

// reduction returns the one operation by which the loop combines v with other values, if it does nothing else with v.
// Unless the roundings are free, a float that is added to or multiplied may be so only once in an iteration.
func (s *scope) reduction(v *ir.Var, free bool) (r Reduction, obstacle string) {
	carried := fmt.Sprintf("%s passes from one iteration to the next", v.Name)
	var steps []ir.Reduction
	// count returns the most roundings of v on one path, or 2 for more than one.
	var count func(body []ir.Stmt) int
	count = func(body []ir.Stmt) (n int) {
		for _, stmt := range body {
			switch stmt := stmt.(type) {
			case *ir.Assign:
				if stmt.Var == v {
					code, depth := combination(s.assigned(stmt), v)
					steps, n = append(steps, ir.Reduction{Var: v, Code: code}), n+depth
				}
			case *ir.If:
				if step := comparisonStep(stmt, v); step.Code != "" {
					steps = append(steps, step)
				} else {
					n += max(count(stmt.Then), count(stmt.Else))
				}
			case *ir.Block:
				n += count(stmt.Body)
			case *ir.For, *ir.Loop:
				n += 2 * min(count(*ir.Bodies(stmt)[0]), 1)
			}
		}
		return n
	}
	roundings := count(s.loop.Body)
	if !v.T.IsFloat() {
		for i := range steps {
			steps[i].Compare = ""
		}
	}
	r = Reduction{steps[0], AnyOrder}
	differs := func(step ir.Reduction) bool { return step.Code != r.Code || !free && step.Compare != r.Compare }
	switch {
	case r.Code == "" || v.T == ir.Addr || s.reads[v] != len(steps) || slices.ContainsFunc(steps, differs):
		return r, carried
	case free || !v.T.IsFloat():
	case r.Compare != "": // It tells 0 from -0 by which comes first.
		r.Freedom = ByRange
	case r.Code == ir.Min || r.Code == ir.Max:
	case roundings > 1:
		return r, fmt.Sprintf("an iteration updates %s more than once, and only the option fast lets floats be combined in another order", v.Name)
	default:
		r.Freedom = ByIteration
	}
	return r, ""
}

// assigned sees through the temporary that an assignment to several variables at once has for each.
func (s *scope) assigned(a *ir.Assign) ir.Expr {
	temporary, _ := a.Value.(*ir.Var)
	if s.reads[temporary] != 1 || s.sets[a.Var] != 1 {
		return a.Value
	}
	// It must be computed each time that it is used.
	for _, body := range s.lists() {
		if at := slices.Index(body, ir.Stmt(a)); at >= 0 && slices.ContainsFunc(body[:at], func(stmt ir.Stmt) bool {
			return slices.Contains(ir.Defined(stmt), temporary)
		}) {
			return s.definitions[temporary]
		}
	}
	return nil
}

func (s *scope) lists() [][]ir.Stmt {
	lists := [][]ir.Stmt{s.loop.Body}
	for stmt := range ir.Statements(s.loop.Body) {
		for _, body := range ir.Bodies(stmt) {
			lists = append(lists, *body)
		}
	}
	return lists
}

// combination returns the operation that joins v with the other parts of e, or "", and how often it does so.
func combination(e ir.Expr, v *ir.Var) (code ir.Code, depth int) {
	op, ok := e.(*ir.Op)
	if !ok {
		return "", 0
	}
	code, places := op.Code, op.Args
	switch code {
	case ir.Sub:
		code, places = ir.Add, op.Args[:1]
	case ir.MulAdd:
		code, places = ir.Add, op.Args[2:]
	case ir.Add, ir.Mul, ir.Min, ir.Max, ir.And, ir.Or, ir.Xor:
	default:
		return "", 0
	}
	for _, place := range places {
		if inner, depth := combination(place, v); place == v || inner == code {
			return code, depth + 1
		}
	}
	return "", 0
}

// comparisonStep recognizes "if x > v { v = x }" as Max, and its mirror as Min.
func comparisonStep(s *ir.If, v *ir.Var) ir.Reduction {
	cond, _ := s.Cond.(*ir.Op)
	if cond == nil || len(cond.Args) != 2 || len(s.Then) != 1 || len(s.Else) != 0 {
		return ir.Reduction{}
	}
	var compare ir.Code
	switch assign, _ := s.Then[0].(*ir.Assign); {
	case assign == nil || assign.Var != v:
	case cond.Args[1] == v && ir.Same(cond.Args[0], assign.Value):
		compare = cond.Code
	case cond.Args[0] == v && ir.Same(cond.Args[1], assign.Value):
		compare = map[ir.Code]ir.Code{ir.Gt: ir.Lt, ir.Ge: ir.Le, ir.Lt: ir.Gt, ir.Le: ir.Ge}[cond.Code]
	}
	return ir.Reduction{Var: v, Code: map[ir.Code]ir.Code{ir.Gt: ir.Max, ir.Ge: ir.Max, ir.Lt: ir.Min, ir.Le: ir.Min}[compare], Compare: compare}
}
