// Package shapes has a kernel for each shape of loop that is hard to make fast, written as a user would write it.
// The generated code is not committed: run make generate-bench-kernels.
package shapes

import "github.com/xlacall/xlacall/xlaffi"

// Handlers returns the compiled kernels.
func Handlers() []*xlaffi.Handler { return kernelHandlers() }
