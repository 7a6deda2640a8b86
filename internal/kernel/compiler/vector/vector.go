// Package vector rewrites loops so that a C compiler is sure to vectorize them.
//
// C compilers give up on a loop with a bounds check, a branch to rare code, an inner loop, a sum in a fixed
// order, or arrays that may overlap. So each loop gets a second form, which handles a block of iterations in
// simple loops without branches, the "lanes". That form is optimistic: it tests the ranges of regular indices
// before the block, clamps the other indices, and only notes that a check failed or a rare branch was taken.
// If anything is amiss, the original scalar loop does the block again, and so gives Go's exact result or fault.
// Until a block is known to be good, it writes nothing that the scalar loop would read or leave in place.
package vector

import (
	"errors"
	"fmt"
	"go/token"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
)

// The numbers of iterations in a block.
const (
	minLanes = 4
	// Partial sums take a while to clear and to add up.
	minSummedLanes = 16
	// A block whose lanes repeat an inner loop until the last has finished is short, and so is one whose lanes
	// each walk through memory of their own.
	divergentLanes = 64
	gatheringLanes = 16
	// What passes between the loops of a block stays in the first-level cache.
	bufferedLanes = 256
	// A failed block is not too costly to do again.
	optimisticLanes = 1024
	maxLanes        = 1 << 30
)

// Report says what became of one loop.
type Report struct {
	Pos token.Position
	// Members says that it is the loop over a kernel's members or a launch's indices.
	Members    bool
	Vectorized bool
	// Reason says why it is not vectorized, or only in part.
	Reason string
}

// obstacleError ends the attempt on a loop.
type obstacleError string

func (e obstacleError) Error() string { return string(e) }

const (
	errLookups       obstacleError = "it does little but look up elements, which scalar code does faster"
	errUnknownMemory obstacleError = "it goes through a pointer or a slice that may differ between iterations"
)

func obstacle(format string, args ...any) obstacleError {
	return obstacleError(fmt.Sprintf(format, args...))
}

// SuitsMembers reports whether the loop over an entry's members is one for this package: it does all its work in
// vectors, and has no rows to go through. A loop that only looks up elements suits no vectors at all.
func SuitsMembers(e *ir.Entry) bool {
	b, err := (&pass{fast: e.Fast, entry: e}).attempt(e.Loop)
	loops := ir.Contains(e.Loop.Body, ir.IsLoop)
	if err != nil {
		return !loops && (errors.Is(err, errLookups) || len(e.Loop.Steps) > 0)
	}
	const little = 32
	if cost, _ := optimize.Cost(e); cost <= little && ir.Mentions(e.Body, func(x ir.Expr) bool { return ir.As(x, ir.Rsqrt) != nil }) {
		return false // Only the other form has the processor's estimate.
	}
	return !loops && b.strided == 0 || b.serialReason == "" && b.innerGathers == 0 && b.strided == 0 && len(e.Loop.Steps) == 0
}

// Program vectorizes the loops of p, and returns reports on each entry's own and on those of the functions. It leaves
// the loop over the members of an entry that has other vectors for those.
func Program(p *ir.Program, hasLanes func(*ir.Entry) bool) (entries [][]Report, funcs []Report) {
	for _, e := range p.Entries {
		pass := pass{fast: e.Fast, entry: e, hasLanes: hasLanes(e)}
		e.Body = pass.rewrite(e.Body)
		entries = append(entries, pass.reports)
	}
	// Callers come first, since their vector code is made from the scalar code of what they call.
	for _, f := range slices.Backward(p.Funcs) {
		pass := pass{fast: f.Fast}
		f.Body = pass.rewrite(f.Body)
		funcs = append(funcs, pass.reports...)
	}
	return entries, funcs
}

type pass struct {
	fast     bool
	entry    *ir.Entry
	hasLanes bool
	reports  []Report
}

func (p *pass) rewrite(body []ir.Stmt) (result []ir.Stmt) {
	for _, s := range body {
		if loop, ok := s.(*ir.For); ok {
			result = append(result, p.rewriteFor(loop)...)
			continue
		}
		first := len(p.reports)
		for _, inner := range ir.Bodies(s) {
			*inner = p.rewrite(*inner)
		}
		if loop, ok := s.(*ir.Loop); ok && !p.vectorizedSince(first) {
			p.reports = append(p.reports, Report{Pos: loop.Pos, Reason: "its number of iterations is not known when it starts"})
		}
		result = append(result, s)
	}
	return result
}

func (p *pass) vectorizedSince(first int) bool {
	return slices.ContainsFunc(p.reports[first:], func(r Report) bool { return r.Vectorized })
}

func (p *pass) rewriteFor(loop *ir.For) []ir.Stmt {
	report := Report{Pos: loop.Pos, Members: p.entry != nil && loop == p.entry.Loop}
	if report.Members && p.hasLanes {
		loop.Body = p.rewrite(loop.Body)
		return []ir.Stmt{loop}
	}
	b, err := p.attempt(loop)
	if err == nil && report.Members && len(loop.Steps) > 0 && !p.hasPackedOperand() {
		err = obstacle("each member has rows of its own")
	}
	if err == nil && b.innerGathers > 0 && ir.Contains(loop.Body, p.vectorizesFully) {
		err = obstacle("an inner loop reads neighbouring elements")
	}
	first := len(p.reports)
	loop.Body = p.rewrite(loop.Body)
	if err != nil {
		loop.Short = errors.Is(err, errLookups) && !ir.Contains[*ir.For](loop.Body, nil)
		if report.Reason = err.Error(); !p.vectorizedSince(first) {
			p.reports = append(p.reports, report)
		}
		return []ir.Stmt{withSharedForm(loop)}
	}
	report.Vectorized, report.Reason = true, b.serialReason
	p.reports = append(p.reports[:first], report)
	result := b.assemble()
	for _, s := range result {
		*s.Line() = *loop.Line()
	}
	return result
}

// withSharedForm writes a short loop twice, so that the C compiler drops the steps from the copy in which they are 0.
func withSharedForm(loop *ir.For) ir.Stmt {
	if !loop.Short || len(loop.Steps) == 0 {
		return loop
	}
	var shared ir.Expr = ir.True
	for _, step := range loop.Steps {
		shared = ir.New(ir.And, shared, ir.New(ir.Eq, step, ir.Index(0)))
	}
	return &ir.If{Cond: shared, Then: []ir.Stmt{loop}, Else: []ir.Stmt{loop}}
}

// hasPackedOperand reports whether members can differ although they share all their large operands.
func (p *pass) hasPackedOperand() bool {
	return slices.ContainsFunc(p.entry.Args[:p.entry.Operands], func(arg ir.Arg) bool { return arg.Step == nil })
}

func (p *pass) vectorizesFully(loop *ir.For) bool {
	b, err := p.attempt(loop)
	return err == nil && b.serialReason == "" && b.innerGathers == 0
}

// attempt analyzes a loop without changing it.
func (p *pass) attempt(loop *ir.For) (*block, error) {
	if count, ok := ir.New(ir.Sub, loop.Hi, loop.Lo).(ir.Const); ok && count.Int() < minLanes {
		return nil, obstacle("it has fewer than %d iterations", minLanes)
	}
	accumulators := map[int]bool{}
	for {
		known := len(accumulators)
		b := newBlock(loop, p.fast, accumulators)
		if err := b.analyze(); len(accumulators) == known {
			return b, err
		}
	}
}

// block is the vector form of one loop while it is made.
type block struct {
	graph
	memory
	loop *ir.For
	fast bool

	// The block has the iterations from start up to stop, which are count lanes.
	start, stop, count *ir.Var
	// failed is not zero if some lane needs the scalar loop, to which redo leads.
	failed *ir.Var
	redo   *ir.Label

	code      []ir.Stmt // with a placeholder for each stage
	arrays    []*ir.Var // with an element for each lane
	variables []*ir.Var // scalars that start at zero
	finish    []ir.Stmt // what follows once the block is good
	writeBack []ir.Stmt // and then the stores of accumulators
	stages    []*stage  // in order
	fits      []ir.Expr // limits on count
	disjoint  []ir.Expr // conditions that need count
	carried   []*ir.Var // variables that pass from one iteration to the next
	serial    *stage    // the scalar loop at the end, if there is one
	order     []*ir.Var // every variable that a path has set
	known     map[*ir.Var]bool
	exits     map[*ir.Label][]*path
	inner     int // the depth of inner loops
	shorts    map[ir.Expr]func() ir.Expr
	steps     int // the statements that have been followed

	optimistic, divergent bool
	innerGathers, strided int
	serialReason          string
}

func newBlock(loop *ir.For, fast bool, accumulators map[int]bool) *block {
	b := &block{
		loop:   loop,
		fast:   fast,
		start:  &ir.Var{Name: "start", T: ir.I64, Mutable: true},
		stop:   &ir.Var{Name: "stop", T: ir.I64, Mutable: true},
		count:  &ir.Var{Name: "count", T: ir.I64},
		failed: &ir.Var{Name: "failed", T: ir.U32, Mutable: true},
		redo:   &ir.Label{Name: "scalar"},
		shorts: map[ir.Expr]func() ir.Expr{},
		known:  map[*ir.Var]bool{},
		exits:  map[*ir.Label][]*path{},
	}
	b.memory = memory{accumulators: accumulators, gathered: map[[2]ir.Expr]ir.Expr{}, initial: map[*ir.Var]ir.Expr{}, pending: map[*ir.Var]bool{}}
	b.graph = newGraph(b.newStage())
	return b
}

func (b *block) analyze() (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case obstacleError:
			err = r
		default:
			panic(r)
		}
	}()
	entry := &path{values: map[*ir.Var]ir.Expr{}}
	b.set(entry, b.loop.Var, b.intern(ir.Exactly(ir.Add, b.start, b.wideLane)))
	for _, step := range b.loop.Steps {
		b.set(entry, step, ir.Index(0))
		b.require(b.op(ir.Eq, step, ir.Index(0)))
	}
	for _, v := range ir.Changed(b.loop.Body) {
		b.carry(v)
	}
	end := b.run(entry, b.loop.Body)
	if end == nil {
		panic(obstacle("it never repeats"))
	}
	b.separateMemory()
	b.commit(end)
	b.countUses()
	return nil
}

// assemble returns the statements that replace the loop. Where the vector form cannot start, the scalar loop
// runs for as long again as the whole has, so that a border costs little and so does a hopeless case.
func (b *block) assemble() []ir.Stmt {
	done, next := &ir.Label{Name: "break"}, &ir.Label{Name: "continue"}
	hi := b.loop.Hi
	left := ir.New(ir.Sub, hi, b.start)
	sofar := ir.New(ir.Add, ir.New(ir.Sub, b.start, b.loop.Lo), ir.Index(1))
	vector := slices.Concat(
		[]ir.Stmt{
			ir.When(ir.New(ir.Lt, left, b.fewestLanes()), &ir.Exit{Label: b.redo}),
			ir.Set(b.stop, ir.New(ir.Add, b.start, ir.New(ir.Min, left, sofar))),
		},
		b.emit(left),
		[]ir.Stmt{ir.Set(b.start, b.stop), &ir.Exit{Label: next}},
	)
	scalar := *b.loop
	scalar.Lo, scalar.Hi, scalar.Scalar = b.start, b.stop, true
	return []ir.Stmt{
		ir.Let(b.start, b.loop.Lo),
		&ir.Block{Label: done, Body: []ir.Stmt{&ir.Loop{Polls: b.loop.Polls, Body: []ir.Stmt{&ir.Block{Label: next, Body: []ir.Stmt{
			ir.When(ir.New(ir.Ge, b.start, hi), &ir.Exit{Label: done}),
			ir.Let(b.stop, hi),
			&ir.Block{Label: b.redo, Body: vector, Note: fmt.Sprintf("The loop at %s:%d, in vectors.", b.loop.Pos.Filename, b.loop.Pos.Line)},
			&scalar,
			ir.Set(b.start, b.stop),
		}}}}}},
	}
}
