// Package spread chooses the loops of a kernel whose iterations the cores share if one member is large. It only marks
// them, with an [ir.Spread], so later passes still see ordinary loops. The C writer makes a function of each.
package spread

import (
	"go/token"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

const (
	// LeastWork is the operations that take about as long as waking another core and waiting for it.
	LeastWork = 400_000
	// strip is the most iterations that keep partial values of their own at one time.
	strip = 2048
	// heavy is the operations of an iteration beside which storing a partial value, and combining it, cost little.
	heavy = 200
	// light is those below which the call of a function shows beside a short loop.
	light = 12
)

// Report says what became of a loop.
type Report struct {
	Pos token.Position
	// Reason says why the loop stays on one core, and is empty if it does not.
	Reason string
}

// Entry marks the outermost independent loops of a kernel. It reports on those, and on the loops around none of them.
func Entry(e *ir.Entry) []Report {
	p := &pass{Analysis: depend.InEntry(e), calls: map[*ir.Func]int{}, sizes: map[*ir.Var]bool{}}
	for _, arg := range e.Args {
		p.sizes[arg.Len] = arg.Data != nil || arg.Dimension
	}
	for s := range ir.Statements(e.Body) {
		if a, ok := s.(*ir.Assign); ok && a.Var.T == ir.I64 && p.isSize(a.Value) {
			p.sizes[a.Var] = true
		}
	}
	e.Loop.Body = p.rewrite(e.Loop.Body, false)
	if slices.ContainsFunc(p.reports, func(r Report) bool { return r.Reason == "" }) {
		e.Loop.Body = markMoves(e.Loop.Body)
	}
	return p.reports
}

type pass struct {
	depend.Analysis
	// calls has the operations of each function.
	calls map[*ir.Func]int
	// sizes has the variables that are computed from the size of an array.
	sizes   map[*ir.Var]bool
	reports []Report
}

// rewrite is told whether the statements lie in a loop along an axis of an array, as opposed to one over time steps.
func (p *pass) rewrite(body []ir.Stmt, inRows bool) (result []ir.Stmt) {
	for _, s := range body {
		var reason string
		loop, counted := s.(*ir.For)
		if counted && p.mayBeLarge(loop, inRows) {
			verdict := p.Loop(loop)
			if reason = p.obstacle(loop, verdict); reason == "" {
				result = p.mark(result, loop, verdict)
				p.reports = append(p.reports, Report{Pos: loop.Pos})
				continue
			}
		}
		first := len(p.reports)
		for _, inner := range ir.Bodies(s) {
			*inner = p.rewrite(*inner, inRows || counted && p.isSize(loop.Hi))
		}
		if reason != "" && !slices.ContainsFunc(p.reports[first:], func(r Report) bool { return r.Reason == "" }) {
			p.reports = append(p.reports[:first], Report{loop.Pos, reason})
		}
		result = append(result, s)
	}
	return result
}

// mayBeLarge leaves out loops that are known to be short. It also leaves out an innermost loop that is repeated for each
// row of an array: that is seldom long, and each marked loop takes the C compiler's time.
func (p *pass) mayBeLarge(loop *ir.For, inRows bool) bool {
	if work, known := p.work(loop).(ir.Const); known {
		return work.Float() >= LeastWork
	}
	return !inRows || ir.Contains(loop.Body, ir.IsLoop)
}

func (p *pass) isSize(e ir.Expr) (found bool) {
	ir.Visit(e, func(part ir.Expr) { v, _ := part.(*ir.Var); found = found || p.sizes[v] })
	return found
}

func byIteration(r depend.Reduction) bool { return r.Freedom == depend.ByIteration }

func allocates(s ir.Stmt) bool {
	declare, _ := s.(*ir.Declare)
	call, _ := s.(*ir.Call)
	return declare != nil && declare.InArena || call != nil && call.Func.Allocates
}

func (p *pass) obstacle(loop *ir.For, verdict depend.Verdict) string {
	if verdict.Obstacle != "" {
		return verdict.Obstacle
	}
	if ir.Contains(loop.Body, allocates) {
		if _, frees := loop.Body[0].(*ir.Release); !frees {
			return "what an iteration allocates outlives it"
		}
	}
	if i := slices.IndexFunc(verdict.Reductions, byIteration); i >= 0 {
		if work, known := p.iteration(loop).(ir.Const); known && work.Float() < heavy {
			return "it does little but update " + verdict.Reductions[i].Var.Name + ", and only the option fast lets floats be combined in another order"
		}
	}
	return ""
}

// mark appends the loop's marked form to the statements before it.
func (p *pass) mark(before []ir.Stmt, loop *ir.For, verdict depend.Verdict) []ir.Stmt {
	var start []ir.Stmt
	if n := len(before); n > 0 && ir.Contains(loop.Body, allocates) {
		// Each core goes back to a mark in its own arena.
		if mark, ok := before[n-1].(*ir.Mark); ok && loop.Body[0].(*ir.Release).Mark == mark.Var {
			before, start = before[:n-1], []ir.Stmt{mark}
		}
	}
	perIteration := p.iteration(loop)
	fixed, known := perIteration.(ir.Const)
	marked := func(loop *ir.For, reductions []depend.Reduction) []ir.Stmt {
		spread := &ir.Spread{From: &ir.Var{Name: "from", T: ir.I64}, To: &ir.Var{Name: "to", T: ir.I64}}
		spread.Work = ir.New(ir.Select, verdict.Requires, ir.New(ir.Mul, count(spread.From, spread.To), perIteration), float(0))
		spread.Light = known && fixed.Float() < light
		for _, r := range reductions {
			spread.Reductions = append(spread.Reductions, r.Reduction)
		}
		block := &ir.Block{Label: &ir.Label{Name: "spread"}, Body: append(start, loop), Spread: spread}
		result := []ir.Stmt{ir.Let(spread.From, loop.Lo), ir.Let(spread.To, loop.Hi), block}
		loop.Lo, loop.Hi = spread.From, spread.To
		for _, s := range result {
			*s.Line() = *loop.Line()
		}
		return result
	}
	if !slices.ContainsFunc(verdict.Reductions, byIteration) {
		return append(before, marked(loop, verdict.Reductions)...)
	}
	whole, independent := depend.Separate(loop, verdict.Reductions, strip)
	at := slices.Index(whole.Body, ir.Stmt(independent))
	whole.Body = slices.Replace(whole.Body, at, at+1, marked(independent, nil)...)
	return append(before, whole)
}
