package xlaffitest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/handler"
)

// memory is the buffers of one run of a handler.
type memory struct{ operands, results []*buffer }

func newMemory(d *handler.Declaration, operands []Array, junk *junk) (*memory, error) {
	m := &memory{}
	for i, declared := range d.Operands {
		b, err := newBuffer(fmt.Sprintf("operand %d", i), declared)
		if err != nil {
			return nil, err
		}
		b.write(operands[i])
		m.operands = append(m.operands, b)
	}
	for i, declared := range d.Results {
		if declared.Alias >= 0 {
			shared := m.operands[declared.Alias]
			shared.aliased = true
			m.results = append(m.results, shared)
			continue
		}
		b, err := newBuffer(fmt.Sprintf("result %d", i), declared)
		if err != nil {
			return nil, err
		}
		b.fill(junk)
		m.results = append(m.results, b)
	}
	return m, nil
}

func (m *memory) clearResults() {
	for _, b := range m.results {
		if !b.aliased {
			clear(b.data)
		}
	}
}

// buffers lists each once.
func (m *memory) buffers() []*buffer {
	return slices.Concat(m.operands, slices.DeleteFunc(slices.Clone(m.results), func(b *buffer) bool { return b.aliased }))
}

// faults reports the writes that a handler may not make.
func (m *memory) faults() (faults []error) {
	for _, b := range m.operands {
		if !b.aliased && !bytes.Equal(b.data, b.initial) {
			changed := b.elementsWhere(func(now, initial []byte) bool { return !bytes.Equal(now, initial) })
			faults = append(faults, fmt.Errorf(`%w: %s, %v, changed in %s; to work in place, give a result an "alias" tag`,
				ErrReadOnly, b.name, b.shape, describeElements(changed, b.shape.Dims)))
		}
	}
	for _, b := range m.buffers() {
		if !b.fencesIntact() {
			faults = append(faults, fmt.Errorf("%w: just outside %s, %v", ErrStrayWrite, b.name, b.shape))
		}
	}
	return faults
}

func (m *memory) poison() {
	junk := newJunk(0, nil, false)
	for _, b := range m.buffers() {
		b.fill(junk)
	}
}

// checkPoison accepts nil.
func (m *memory) checkPoison() error {
	if m == nil {
		return nil
	}
	var faults []error
	for _, b := range m.buffers() {
		if !bytes.Equal(b.data, b.initial) {
			faults = append(faults, fmt.Errorf("%w: to %s of a call that had ended; a handler must not keep its slices", ErrStrayWrite, b.name))
		}
	}
	return errors.Join(faults...)
}

// describeElements names the first few of some row-major indices by their coordinates.
func describeElements(indices, dims []int) string {
	const listed = 4
	text := fmt.Sprintf("%d elements:", len(indices))
	if len(indices) == 1 {
		text = "1 element:"
	}
	for _, index := range indices[:min(len(indices), listed)] {
		text += " " + coordinates(index, dims)
	}
	if len(indices) > listed {
		text += " ..."
	}
	return text
}

func coordinates(index int, dims []int) string {
	at := make([]int, len(dims))
	for axis, dim := range slices.Backward(dims) {
		at[axis], index = index%dim, index/dim
	}
	return fmt.Sprint(at)
}
