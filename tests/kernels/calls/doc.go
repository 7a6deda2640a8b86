// Package calls holds kernels that test how compiled and plain functions are called: their parameters, their
// errors, and what they need of the run time.
package calls

//go:generate go run github.com/xlacall/xlacall/internal/kernel/compiler/bootstrap .
