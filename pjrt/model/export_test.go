package model

import (
	"context"
	"unsafe"

	"github.com/xlacall/xlacall/pjrt"
)

// Address returns where the first part of the state is, which must be of float32.
func (s *Session) Address() (address uintptr, err error) {
	err = pjrt.Borrow(context.Background(), s.state[0], func(values []float32) error {
		address = uintptr(unsafe.Pointer(&values[0]))
		return nil
	})
	return address, err
}

// Joined counts the calls in the entry point's open batches, or returns -1 if its calls are not joined.
func (m *Model) Joined(entry string) (calls int) {
	b := m.current().entries[entry].batcher
	if b == nil || b.disabled.Load() {
		return -1
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, open := range b.open {
		calls += len(open.members)
	}
	return calls
}
