// Package interpret runs the IR with no C compiler. The generator computes package variables with it, and tests
// learn from it which pass has changed a result.
package interpret

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Machine holds the memory of the code that it runs.
type Machine struct {
	// Initialize, if it is set, is called when a table that has no values yet is first used. It may run code.
	Initialize func(table *ir.Var)

	objects          []*object
	tables           map[*ir.Var]*object
	allocated, depth int
	steps            int
}

// New returns a machine that gives up after so many statements.
func New(steps int) *Machine { return &Machine{tables: map[*ir.Var]*object{}, steps: steps} }

// FaultError is a check that failed.
type FaultError struct {
	Site         *manifest.Site
	Index, Limit int64
}

func (e *FaultError) Error() string {
	return fmt.Sprintf("%s:%d: %s fails", e.Site.File, e.Site.Line, e.Site.Code)
}

type stopError struct{ error }

func stop(format string, args ...any) stopError { return stopError{fmt.Errorf(format, args...)} }

func guard(run func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stopError:
			err = r.error
		default:
			panic(r)
		}
	}()
	run()
	return nil
}

// Call runs a function.
func (m *Machine) Call(f *ir.Func, args ...ir.Const) (results []ir.Const, err error) {
	err = guard(func() { results = m.call(f, args) })
	return results, err
}

// Arg is an xk_arg. For a scalar, Len has the bits.
type Arg struct {
	Data      ir.Const
	Len, Step int
}

// Run runs an entry for the members from lo to below hi.
func (m *Machine) Run(e *ir.Entry, args []Arg, lo, hi int) error {
	f := &frame{m, map[*ir.Var]ir.Const{e.Lo: ir.Index(lo), e.Hi: ir.Index(hi)}}
	for i, arg := range e.Args {
		f.values[arg.Data], f.values[arg.Step], f.values[arg.Len] = args[i].Data, ir.Index(args[i].Step), ir.FromMemory(arg.Len.T, uint64(args[i].Len))
	}
	return guard(func() { f.run(e.Body) })
}

// frame is one call. The value of a base is its address.
type frame struct {
	*Machine
	values map[*ir.Var]ir.Const
}

func (m *Machine) call(fn *ir.Func, args []ir.Const) []ir.Const {
	const maxDepth = 10_000
	defer func() { m.depth-- }()
	if m.depth++; m.depth > maxDepth {
		panic(stop("its calls nest more than %d deep", maxDepth))
	}
	f := &frame{m, map[*ir.Var]ir.Const{}}
	for i, param := range fn.Params {
		f.values[param] = args[i]
	}
	f.run(fn.Body)
	return f.evalAll(fn.Results)
}

// run returns the label by which body is left, or nil if it reaches its end.
func (f *frame) run(body []ir.Stmt) *ir.Label {
	if f.steps -= len(body) + 1; f.steps < 0 {
		panic(stop("it takes too long"))
	}
	for _, s := range body {
		if label := f.step(s); label != nil {
			return label
		}
	}
	return nil
}

func (f *frame) step(s ir.Stmt) (left *ir.Label) {
	switch s := s.(type) {
	case *ir.Assign:
		f.values[s.Var] = f.eval(s.Value)
	case *ir.Declare:
		o := f.allocate(s.Var, f.eval(s.Var.Extent).Int())
		f.values[s.Var] = ir.Const{T: ir.Addr, Bits: o.start}
	case *ir.Mark:
		f.values[s.Var] = ir.Nil
	case *ir.Store:
		f.store(s)
	case *ir.Move:
		if size := int(f.eval(s.Count).Int()) * s.To.T.Size(); size > 0 && s.From == nil {
			f.move(f.address(s.To, s.ToIndex), 0, size)
		} else if size > 0 {
			f.move(f.address(s.To, s.ToIndex), f.address(s.From, s.FromIndex), size)
		}
	case *ir.Check:
		if index, limit := f.eval(s.Index), f.eval(s.Limit); index.Bits >= limit.Bits {
			panic(stopError{&FaultError{s.Site, index.Int(), limit.Int()}})
		}
	case *ir.Refusal:
		if *s.Cause != "" {
			panic(stop("%v: %s", s.Pos, *s.Cause))
		}
	case *ir.Call:
		for i, result := range f.call(s.Func, f.evalAll(s.Args)) {
			f.values[s.Results[i]] = result
		}
	case *ir.Exit:
		return s.Label
	case *ir.If:
		if f.eval(s.Cond) == ir.True {
			return f.run(s.Then)
		}
		return f.run(s.Else)
	case *ir.Block:
		if left = f.run(s.Body); left == s.Label {
			return nil
		}
	case *ir.Loop:
		for left == nil {
			left = f.run(s.Body)
		}
	case *ir.For:
		for i, hi := f.eval(s.Lo).Int(), f.eval(s.Hi).Int(); i < hi && left == nil; i++ {
			f.values[s.Var] = ir.Int(s.Var.T, i)
			left = f.run(s.Body)
		}
	}
	return left
}

func (f *frame) store(s *ir.Store) {
	value := f.eval(s.Value)
	o, offset := f.find(f.address(s.Base, s.Index), value.T.Size())
	if s.Atomic != "" {
		old := o.read(value.T, offset)
		f.values[s.Old], value = old, s.Atomic.Info().Eval(value.T, []ir.Const{old, value})
	}
	o.write(offset, value)
}

func (f *frame) address(base *ir.Var, index ir.Expr) uint64 {
	if base.Kind == ir.Memory {
		return f.eval(index).Bits
	}
	return f.eval(base).Bits + f.eval(index).Bits*uint64(base.T.Size())
}

func (f *frame) evalAll(exprs []ir.Expr) []ir.Const {
	values := make([]ir.Const, len(exprs))
	for i, e := range exprs {
		values[i] = f.eval(e)
	}
	return values
}

func (f *frame) eval(e ir.Expr) ir.Const {
	switch e := e.(type) {
	case ir.Const:
		return e
	case *ir.Var:
		switch {
		case e.Kind == ir.Table:
			return ir.Const{T: ir.Addr, Bits: f.tableObject(e).start}
		case e.Shared != nil:
			panic(stop("it reads %s, which only the running program has", e.Shared.Name))
		}
		return f.values[e]
	case *ir.Load:
		o, offset := f.find(f.address(e.Base, e.Index), e.Type().Size())
		return o.read(e.Type(), offset)
	}
	switch op := e.(*ir.Op); op.Code {
	case ir.Address:
		return ir.Const{T: ir.Addr, Bits: f.address(op.Args[0].(*ir.Var), op.Args[1])}
	case ir.Element:
		return ir.Const{T: ir.Addr, Bits: f.eval(op.Args[0]).Bits + f.eval(op.Args[1]).Bits*f.eval(op.Args[2]).Bits}
	case ir.Total:
		sums, total := op.Args[0].(*ir.Var), ir.Identity(ir.Add, op.T)
		for i := range sums.Extent.(ir.Const).Int() {
			total = f.eval(ir.New(ir.Add, total, &ir.Load{Base: sums, Index: ir.Int(ir.I64, i)}))
		}
		return total
	default:
		if op.Code.Info().Eval == nil {
			panic(stop("it needs the operation %s", op.Code))
		}
		return op.Code.Info().Eval(op.T, f.evalAll(op.Args))
	}
}
