package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Refusals returns an error for each cause that a function which is still called has, with the shortest chain of
// calls that leads there.
func Refusals(p *ir.Program) error {
	type visit struct {
		body  []ir.Stmt
		entry *ir.Entry
		chain []ir.Step
	}
	var errs []error
	seen, said := map[*ir.Func]bool{}, map[[2]string]bool{}
	var queue []visit
	for _, e := range p.Entries {
		queue = append(queue, visit{e.Body, e, nil})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		for s := range ir.Statements(v.body) {
			if call, ok := s.(*ir.Call); ok && !seen[call.Func] {
				seen[call.Func], queue = true, append(queue, visit{call.Func.Body, v.entry, slices.Concat(v.chain, call.Chain)})
			}
			if refusal, ok := s.(*ir.Refusal); ok && !said[[2]string{*refusal.Cause, refusal.Within}] {
				said[[2]string{*refusal.Cause, refusal.Within}], errs = true, append(errs, describe(refusal, v.chain))
			}
		}
	}
	return errors.Join(errs...)
}

func describe(r *ir.Refusal, outer []ir.Step) error {
	text := *r.Cause
	if r.Pos.IsValid() {
		text = fmt.Sprintf("%v: %s", r.Pos, text)
	}
	for _, step := range slices.Backward(slices.Concat(outer, r.Chain)) {
		text += fmt.Sprintf("\n\tin %s, called at %s:%d", step.Callee, step.Pos.Filename, step.Pos.Line)
	}
	return errors.New(text)
}
