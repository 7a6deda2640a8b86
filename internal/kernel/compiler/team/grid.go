package team

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Grid returns the form of a kernel's entry in which many blocks compute one member, and leaves e as it is. It takes
// the block's number and the number of blocks in the place of lo and hi. Blocks cannot wait for each other, so it
// returns nil unless one independent loop makes all the member's writes.
func Grid(e *ir.Entry) *ir.Entry {
	if !plainMemory(e) || steeredByResults(e) {
		return nil
	}
	t := translator{Analysis: depend.InEntry(e), lane: lane, lanes: lanes}
	results := writtenBuffers(e)
	var rewrite func(body []ir.Stmt) []ir.Stmt
	rewrite = func(body []ir.Stmt) (result []ir.Stmt) {
		for _, s := range body {
			loop, counted := s.(*ir.For)
			// Another block may have written a result already.
			ir.VisitOperands(s, func(x ir.Expr) { v, _ := x.(*ir.Var); t.refused = t.refused || results[v] })
			switch {
			case counted && t.shared == 0 && writesBuffer(loop) && mayBeLong(loop) && t.Loop(loop).Independent() && canShare(loop, t.Loop(loop)):
				t.shared++
				result = append(result, t.acrossBlocks(loop, e.Lo, e.Hi)...)
				continue
			case ir.IsLoop(s): // Each thread would repeat it.
				t.refused = true
			default:
				s = withBodies(s, rewrite)
			}
			result = append(result, s)
		}
		return result
	}
	members := *e.Loop
	members.Lo, members.Hi = ir.Index(0), ir.Index(1)
	if members.Body = rewrite(e.Loop.Body); t.refused || t.shared == 0 {
		return nil
	}
	return withMembers(e, "_grid", &members)
}

func writtenBuffers(e *ir.Entry) map[*ir.Var]bool {
	written := map[*ir.Var]bool{}
	for s := range ir.Statements(e.Body) {
		if base := writtenBy(s); base != nil && base.Kind == ir.Buffer {
			written[base] = true
		}
	}
	return written
}

func writesBuffer(s ir.Stmt) bool {
	return ir.Contains([]ir.Stmt{s}, func(s ir.Stmt) bool { return writtenBy(s) != nil && writtenBy(s).Kind == ir.Buffer })
}

// acrossBlocks gives each block some iterations if its lanes can share each one's work, and else each thread.
func (t *translator) acrossBlocks(loop *ir.For, block, blocks ir.Expr) []ir.Stmt {
	rows := translator{Analysis: t.Analysis, lane: lane, lanes: lanes}
	if body := rows.together(loop.Body); !rows.refused && rows.shared > 0 {
		start, own := everyNth(loop, block, blocks, body)
		return append(start, own)
	}
	threads := translator{lane: ir.New(ir.Add, ir.New(ir.Mul, block, lanes), lane), lanes: ir.New(ir.Mul, blocks, lanes)}
	return threads.share(loop, nil)
}

// steeredByResults reports whether a check may depend on what a result holds. After a fault the member is run again to
// learn which check failed, and by then the results are not what they were.
func steeredByResults(e *ir.Entry) bool {
	tainted, steered := writtenBuffers(e), false
	var scan func(body []ir.Stmt, guarded bool) (leaves bool)
	scan = func(body []ir.Stmt, guarded bool) (leaves bool) {
		for _, s := range body {
			depends := guarded || leaves
			for _, operand := range ir.Operands(s) {
				ir.Visit(*operand, func(x ir.Expr) { v, _ := x.(*ir.Var); depends = depends || tainted[v] })
			}
			changed := append(slices.Clone(ir.Defined(s)), writtenBy(s))
			switch s := s.(type) {
			case *ir.Assign:
				changed = append(changed, s.Var)
			case *ir.Move:
				depends = depends || tainted[s.From]
			case *ir.Exit:
				leaves = leaves || depends
			}
			for _, v := range changed {
				if depends && v != nil {
					tainted[v] = true
				}
			}
			for _, inner := range ir.Bodies(s) {
				if scan(*inner, depends) {
					leaves = true
					if ir.IsLoop(s) {
						scan(*inner, true)
					}
				}
			}
			steered = steered || depends && ir.Bodies(s) == nil && ir.CanFail([]ir.Stmt{s})
		}
		return leaves
	}
	for count := -1; count != len(tainted); {
		count = len(tainted)
		scan(e.Loop.Body, false)
	}
	return steered
}
