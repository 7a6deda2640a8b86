// Package lapack provides the custom calls that jnp.linalg, jax.scipy.linalg and lax.linalg lower to
// on the CPU. They otherwise exist only inside jaxlib, so a JAX export that solves a system or
// factors a matrix cannot run on a bare XLA plugin. One call provides them:
//
//	err := lapack.Register(client)
//
// # Targets
//
// There are 62. Sixty are named lapack_<p><routine>_ffi, where p is s, d, c or z for f32, f64, c64 or
// c128, and the routine is potrf, getrf, trsm, geqrf, orgqr (ungqr), ormqr (unmqr), geqp3, gesdd,
// gesvd, syevd (heevd), geev, gees, gehrd, sytrd (hetrd) or gtsv; the names in brackets are the
// complex ones. The other two are tridiagonal_solve_perturbed_ffi and cpu_csr_sparse_dense_ffi.
// Operands, results and attributes are those of jaxlib's own handlers.
//
// They follow jaxlib 0.10.2. Matrices are column-major, after any number of batch dimensions. Pivots count from 1.
// A result may share memory with the operand that it replaces. Sparse indices are s32 or s64.
//
// # Failures
//
// A matrix that is singular, not positive definite or not finite is no error. It sets its own element
// of the info result, which JAX's programs turn into NaN, and the rest of its batch is unaffected.
// Shapes that do not fit each other, and unknown attribute values, are InvalidArgument errors.
//
// These are the values of info besides 0. The other routines have none: a zero on the diagonal of trsm gives
// infinity or NaN.
//
//	potrf                i > 0: the leading minor of order i is not positive definite
//	getrf, gtsv          i > 0: pivot i is exactly zero; the factors of getrf are still complete
//	gesdd, gesvd, geev   -4: NaN or infinity; above 0: no convergence
//	syevd, heevd, gees   above 0: NaN, infinity or no convergence
//
// # Arithmetic
//
// Single precision is computed in double precision and rounded once. The real routines follow gonum's
// blas64.Use and lapack64.Use, and the complex ones cblas128.Use; call those before any program runs.
// While gonum's default implementations are selected, faster code in this package stands in for
// them. The members of a batch run in parallel.
package lapack
