package generated

import "github.com/xlacall/xlacall/internal/kernel/runner"

// Members is for generated code only. It is the range of a loop that calls a Go function.
type Members = runner.Members

// Values is for generated code only. It returns argument i, of which each member has one value.
func Values[T any](m *Members, i int) runner.Values[T] { return runner.ValuesOf[T](m, i) }

// Slices is for generated code only. It returns argument i, of which each member has a slice of E.
func Slices[E any](m *Members, i int) runner.Slices[E] { return runner.SlicesOf[E](m, i) }
