// Package rmsnorm provides RMS normalization and its derivatives as custom calls. It is one compiled kernel with the
// option grad=2. The generated files are checked in, so importing the package needs no extra step.
//
// # The targets
//
// All take f32, f64, bf16 or f16 arrays of rank 1 or more, work along the last axis, and have the attribute eps,
// which is 1e-5 if absent. The other axes broadcast as in NumPy.
//
//	rms_norm(x)                           y = x / sqrt(mean(x²) + eps)
//	rms_norm_backward(x, dy)              the cotangent of x, given that of y
//	rms_norm_backward_jvp(x, dy, tx, tdy) the tangent of rms_norm_backward, given those of its operands
//	rms_norm_backward_vjp(x, dy, c)       the cotangents of its operands, given that of its result
//	rms_norm_forward(x, dx)               the tangent of y, given that of x
//	rms_norm_forward_jvp(x, dx, tx, tdx)  the tangent of rms_norm_forward, given those of its operands
//	rms_norm_forward_vjp(x, dx, c)        the cotangents of its operands, given that of its result
//
// A result may share its memory with an operand. A row whose squares overflow or underflow is still
// normalized correctly.
//
// [Register] offers the targets to a client. With [Handlers] in a library for JAX,
// lib.rms_norm(x, eps=1e-5) works under jit and vmap, has first and second derivatives in both modes,
// and runs on each device's own rows of a sharded array.
package rmsnorm
