package xlaffi

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/status"
)

// start is a result that must be given its first contents before each call: those of an operand, or else zeros.
type start struct{ result, operand *descriptor }

// planStarts lists the results whose memory XLA does not fill as the handler expects. It needs the addresses of a
// call, since nothing else shows which buffers the call site has aliased. That is the same in all its calls.
func (b *binding) planStarts() error {
	b.starts = nil
	for i := range b.results {
		result := &b.results[i]
		if result.len == 0 {
			continue
		}
		field, model := b.variant.results.field(i)
		shared := slices.IndexFunc(b.operands, func(operand descriptor) bool { return operand.data == result.data && operand.len > 0 })
		switch {
		case field.alias == "":
			if shared < 0 && !b.variant.writesAll {
				b.starts = append(b.starts, start{result: result})
			}
		case b.operands[model].data == result.data:
		case shared >= 0:
			return status.Invalidf("%s is declared as an alias of %s, and the call site has it overwrite %s; correct its output_operand_aliases",
				result.name, b.operands[model].name, b.operands[shared].name)
		case result.host:
			b.starts = append(b.starts, start{result, &b.operands[model]})
		default:
			return status.Invalidf("%s must share device memory with %s; add output_operand_aliases to the call", result.name, b.operands[model].name)
		}
	}
	b.planned = true
	return nil
}

// startResults gives each result its first contents. On a device that is queued before the handler's own work.
func (c Call) startResults() error {
	call := c.invocation
	b := &call.binding
	if !b.planned {
		if err := b.planStarts(); err != nil {
			return err
		}
	}
	for _, s := range b.starts {
		switch {
		case s.operand != nil:
			copy(s.result.bytes(), s.operand.bytes())
		case s.result.host && b.variant.compiled.Spreads && s.result.size() >= largeResult:
			if err := c.clearOnAllCores(s.result.bytes()); err != nil {
				return err
			}
		case s.result.host:
			clear(s.result.bytes())
		default:
			if err := call.host.Clear(call.frame, s.result.data, s.result.size()); err != nil {
				return fmt.Errorf("clear %s, which xlacall can do on CUDA alone, and need not do for a handler with the option WritesAll: %w", s.result.name, err)
			}
		}
	}
	return nil
}

// largeResult is the bytes that take longer to clear than another core takes to wake.
const largeResult = 2 << 20

func (c Call) clearOnAllCores(result []byte) error {
	return c.ParallelFor(len(result), largeResult/8, func(lo, hi int) error {
		clear(result[lo:hi])
		return nil
	})
}
