package xlaffi

import (
	"bytes"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
)

// Audit names what finished calls have changed in their params.
func (s *site) Audit(operands, results []handler.Shape) (changed []string) {
	for call := &s.first; call != nil; call = call.next.Load() {
		if _, idle := call.scope.Claim(); !idle {
			continue
		}
		if call.binding.invoke != nil {
			if found := call.binding.changes(operands, results); found != nil {
				changed, call.binding = append(changed, found...), binding{}
			}
		}
		call.scope.End()
	}
	return changed
}

func (b *binding) changes(operands, results []handler.Shape) (changed []string) {
	shapes := slices.Concat(operands, results)
	for i, d := range slices.Concat(b.operands, b.results) {
		if !slices.Equal(d.shape.Dims, shapes[i].Dims) {
			changed = append(changed, "the dims of "+d.name)
		}
	}
	for _, a := range b.arrays {
		if !bytes.Equal(a.given, a.original) {
			changed = append(changed, a.name)
		}
	}
	return changed
}
