// Package gonumview shows a handler's buffers as gonum matrices and vectors, without a copy.
//
// A view is XLA's memory: it is valid until the handler returns, and one of an operand must not be written.
//
// # Layouts
//
// gonum is row-major, and XLA does not tell a handler its layout. So a matrix needs a layout, from its field's
// tag or from [xlaffi.AnyBuffer.WithLayout], and the functions differ in what they do with a column-major one:
//
//   - [Dense] and [CDense] refuse it.
//   - [Matrix] returns it as the transpose of a *mat.Dense, for reading.
//   - [General32] and its siblings return the transpose with [blas.Trans], as BLAS routines take it.
//
// # Batches
//
// Each matrix function takes the indices of the leading axes: for f64[8,3,3], Dense(b, 5) is matrix 5.
package gonumview
