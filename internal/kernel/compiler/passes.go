package compiler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lower"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
	"github.com/xlacall/xlacall/internal/kernel/compiler/vector"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// The passes, in order. Those after "cuda" are for the CPU alone.
var passes = []struct {
	name string
	run  func(*unit) error
}{
	{"lower", (*unit).lower},
	{"simplify", func(u *unit) error { optimize.Simplify(&u.Program); return check.Refusals(&u.Program) }},
	{"place", (*unit).place},
	{"derive", (*unit).derive},
	{"depend", (*unit).depend},
	{"cuda", (*unit).writeCUDA},
	{"poll", (*unit).poll},
	{"lanes", (*unit).lanes},
	{"spread", (*unit).spread},
	{"view", func(u *unit) error { optimize.View(&u.Program); return nil }},
	{"vector", (*unit).vector},
	{"privatize", (*unit).privatize},
}

// Passes returns the names of the passes, in order.
func Passes() (names []string) {
	for _, pass := range passes {
		names = append(names, pass.name)
	}
	return names
}

func (u *unit) lower() error {
	u.Result = lower.Program(u.source, slices.DeleteFunc(slices.Clone(u.kernels), func(k *check.Kernel) bool { return k.Plain }), u.copied, false)
	for _, instance := range u.Instances {
		u.functions = append(u.functions, manifest.Function{Name: instance.Kernel.Object.Name(), Launch: instance.Kernel.Launch, Params: instance.Params})
	}
	u.Link()
	return nil
}

// errCopyOperands starts the passes again, with more operands that each member gets a copy of.
var errCopyOperands = errors.New("an operand needs a copy")

// place also finds the slices that a launch writes, and refuses a write to anything that is read-only.
func (u *unit) place() error {
	var errs []error
	copies := len(u.copied)
	for i, writes := range optimize.Place(&u.Program) {
		e, k := u.Entries[i], u.Instances[i].Kernel
		for _, w := range writes {
			switch j := slices.IndexFunc(e.Args, func(arg ir.Arg) bool { return arg.Data == w.To }); {
			case j < 0:
				errs = append(errs, fmt.Errorf("%v: this may write to the package variable %s, which is read-only in %s; change a copy, or add the option plain",
					w.Pos, w.To.Name, k.Func.Name))
			case k.Launch || k.Params[j].Role == manifest.Result:
				u.functions[i].Params[j].Role, e.Args[j].Changed = manifest.Result, true
			case w.Certain:
				errs = append(errs, fmt.Errorf("%v: this writes to the %s %s of %s, which is read-only; write to a result or a copy",
					w.Pos, k.Params[j].Role, k.Params[j].Name, k.Func.Name))
			default:
				u.copied[k.Params[j]] = true
			}
		}
		for _, p := range k.Params {
			if u.copied[p] {
				u.say(e.Pos, "%s: each member gets a copy of %s, since a function that it calls may write to that", k.Func.Name, p.Name)
			}
		}
	}
	if errs == nil && len(u.copied) > copies {
		return errCopyOperands
	}
	return errors.Join(slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })...)
}

func (u *unit) depend() error {
	for i, e := range u.Entries {
		f := &u.functions[i]
		usesOld := func(s *ir.Store) bool { return s.Old != nil }
		f.CanFail, f.Inexact, f.Unordered = e.CanFail, e.Inexact, ir.Contains(e.Body, usesOld)
		if f.Launch {
			sharing := depend.Share(e, u.Instances[i].Kernel.Independent)
			f.Independent = sharing.Independent
			for j, division := range sharing.Divisions {
				f.Params[j].Division = division
			}
			for _, note := range sharing.Notes {
				u.say(note.Pos, "%s: %s", f.Name, note.Text)
			}
			f.Unordered = f.Unordered || slices.ContainsFunc(u.Funcs, func(fn *ir.Func) bool { return ir.Contains(fn.Body, usesOld) })
		} else if f.WritesAll = sums(f) || depend.WritesAll(e); !f.WritesAll && f.Mode == "" {
			u.say(e.Pos, "%s: the results are cleared first, since it may read or skip an element that it has not written", f.Name)
		}
		f.Cost, f.LoopCost = optimize.Cost(e)
	}
	return nil
}

func (u *unit) poll() error {
	optimize.Poll(&u.Program)
	for i, e := range u.Entries {
		f := &u.functions[i]
		f.Allocates, f.Recurses, f.Polls = e.Allocates, e.Recurses, e.Polls
		for _, v := range e.Variables {
			f.Variables = append(f.Variables, u.numbering.Variable(v))
		}
	}
	return nil
}

func (u *unit) vector() error {
	const typicalSpeedup, widestVector = 8, 16
	entries, funcs := vector.Program(&u.Program, func(e *ir.Entry) bool { return u.wide[e] != nil })
	for i, reports := range entries {
		f := &u.functions[i]
		if slices.ContainsFunc(reports, func(r vector.Report) bool { return r.Vectorized && r.Reason == "" }) {
			f.Cost, f.LoopCost = (f.Cost+typicalSpeedup-1)/typicalSpeedup, (f.LoopCost+typicalSpeedup-1)/typicalSpeedup
		}
		if slices.ContainsFunc(reports, func(r vector.Report) bool { return r.Vectorized && r.Members }) {
			f.Lanes = widestVector
		}
		u.weighLanes(u.Entries[i], f, slices.Concat(reports, funcs))
	}
	u.reportLoops(entries, funcs)
	return nil
}

func (u *unit) privatize() error {
	for _, e := range u.Entries {
		optimize.PrivatizeAtomics(e)
	}
	return nil
}
