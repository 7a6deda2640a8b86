package optimize

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// Cost counts the operations of one member: those that happen a known number of times, and those in loops
// whose length is not known. The run time decides from it whether a call is worth other cores.
func Cost(e *ir.Entry) (fixed, looped int) { return costs{}.of(e.Loop.Body, nil) }

type costs map[*ir.Func][2]int

func (c costs) ofCall(f *ir.Func) (fixed, looped int) {
	if _, known := c[f]; !known {
		const recursion = 100
		c[f] = [2]int{0, recursion}
		fixed, looped = c.of(f.Body, f.Results)
		c[f] = [2]int{fixed, looped}
	}
	return c[f][0], c[f][1]
}

func (c costs) of(body []ir.Stmt, results []ir.Expr) (fixed, looped int) {
	const (
		innerCount = 8
		atomic     = 30
		most       = 1 << 24
	)
	add := func(f, l int) { fixed, looped = min(fixed+f, most), min(looped+l, most) }
	operation := func(e ir.Expr) {
		switch op, _ := e.(*ir.Op); {
		case op != nil && op.Code.Info().Cost > 0:
			add(op.Code.Info().Cost, 0)
		case ir.Children(e) != nil:
			add(e.Type().Bits()/64+1, 0)
		}
	}
	for _, e := range results {
		ir.Visit(e, operation)
	}
	for _, s := range body {
		ir.VisitOperands(s, operation)
		switch s := s.(type) {
		case *ir.Call:
			add(c.ofCall(s.Func))
		case *ir.Store:
			add(1, 0)
			if s.Atomic != "" {
				add(atomic, 0)
			}
		case *ir.Check:
			add(2, 0)
		case *ir.Move:
			add(0, 1)
		case *ir.Block:
			add(c.of(s.Body, nil))
		case *ir.If:
			if !s.Rare {
				add(c.of(s.Then, nil))
			}
			add(c.of(s.Else, nil))
		case *ir.For:
			f, l := c.of(s.Body, nil)
			if count, ok := ir.New(ir.Sub, s.Hi, s.Lo).(ir.Const); ok && count.Bits < most {
				add(f*int(count.Bits), l*int(count.Bits))
			} else {
				add(0, f+l*innerCount)
			}
		case *ir.Loop:
			f, l := c.of(s.Body, nil)
			add(0, f+l*innerCount)
		}
	}
	return fixed, looped
}
