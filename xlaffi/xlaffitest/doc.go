// Package xlaffitest runs a handler on Go slices, through the decoder that serves XLA, with no plugin.
//
// # Running a handler
//
// [Run] makes one call. Operands and results are of type [Array], which compares with reflect.DeepEqual:
//
//	config := xlaffitest.Config{Attrs: map[string]any{"factor": 2.0}}
//	out, err := xlaffitest.Run(ctx, scale, config, xlaffitest.Vector[float32](1, 2, 3))
//	// out[0] equals xlaffitest.Vector[float32](2, 4, 6)
//
// Arrays are always row-major with one element to a slot. The harness packs them, and lays them out as the
// handler's tags declare. A [Config] gives attributes, user data and the rest, and a [Site] keeps a
// handler's state over several calls.
//
// # What it catches
//
// XLA lets these faults pass, or shows them only much later. Here each is an error:
//
//   - [ErrUnwritten]: a handler with the option xlaffi.WritesAll skipped an element, or read it before writing it.
//   - [ErrReadOnly]: a write to an operand, to a slice from Dims or to an array attribute.
//   - [ErrStrayWrite]: a write just outside a buffer, or through a slice kept from an earlier call.
//   - [ErrForms]: a compiled kernel that disagrees with the Go function that it was generated from.
//   - [ErrDeclaration]: a derivative rule or a batch method that does not fit the handler.
//
// All buffers become junk when the call ends, which for floats is NaN. So a slice that the handler kept is of no
// use to it.
//
// Results start at zero, as under XLA. With WritesAll they start as junk, and the harness repeats the call on
// zeros, which must give the same results. A narrow element, such as a byte, may equal its junk by chance. If so
// few do that chance could explain them, the harness also repeats the call with other junk. It never repeats a call
// that has side effects, a state, a token, run options or a [Device], and then reports only the junk that chance
// cannot explain.
//
// # Derivatives, constructors and devices
//
// [CheckGradients] compares a handler's derivative rules with finite differences. [Construct] builds user data
// as Python would. A [Device] stands in for a GPU's memory, stream and allocator.
package xlaffitest
