// Package gradients has the kernels whose derivatives are timed, written as a user would write them: five jobs
// from science, and five problems that GradBench defines. The generated code holds translations of other
// modules, so it is not committed: run make generate-bench-kernels.
package gradients

import "github.com/xlacall/xlacall/xlaffi"

// Handlers returns the compiled kernels, and each job from science as plain Go, with plain_ before its name.
func Handlers() []*xlaffi.Handler { return kernelHandlers() }
