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
