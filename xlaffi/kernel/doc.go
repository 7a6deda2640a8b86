// Package kernel holds what compiled kernels use: math functions that vectorize, and atomic operations.
//
// A kernel is an ordinary Go function with a directive above it. The command "xlacall gen" translates it
// into C that runs in vectors and on all cores, or on a GPU, and writes a handler for it:
//
//	//go:generate go tool xlacall gen
//
//	//xlacall:kernel ()->()
//	func silu[T kernel.Float](x T) T { return x / (1 + kernel.Exp(-x)) }
//
// The package then has siluHandler, an xlaffi.Handler like any other, and silu is still a Go function that
// can be called, tested and debugged. The manual's page on kernels, docs/kernels.md, has the two directives
// and the subset of Go that they accept.
//
// # Math
//
// The functions have the names and meanings of those in package math, for float32 as well as float64. They
// treat NaN, infinities, signed zeros and subnormal numbers as those do. In a kernel, a call of math.Exp or
// its like is compiled as a call of the function here.
//
// Each function states its error in ULP, or units in the last place: the gap between neighbouring floats at
// the result. The errors are measured, not proved. The test compares each function and type with C's long
// double at edge values and at 1,000,000 seeded arguments (go test -samples 1000000). The functions use fused
// multiply-adds, which an x86 processor from before 2013 has to emulate, slowly.
package kernel
