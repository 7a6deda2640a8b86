// Command library is the Go side of the benchmarks under JAX. Build it with -buildmode=c-shared.
package main

import "C"

import (
	"github.com/xlacall/xlacall/benchmarks/compiled"
	"github.com/xlacall/xlacall/benchmarks/gradients"
	"github.com/xlacall/xlacall/benchmarks/kernels"
	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/benchmarks/shapes"
	"github.com/xlacall/xlacall/handlers/lapack"
	"github.com/xlacall/xlacall/handlers/rmsnorm"
	"github.com/xlacall/xlacall/xlaffi/export"
)

func init() {
	export.Handlers(kernels.Handlers...)
	export.Handlers(compiled.Handlers()...)
	export.Handlers(shapes.Handlers()...)
	export.Handlers(gradients.Handlers()...)
	export.Handlers(rmsnorm.Handlers()...)
	export.Handlers(lapack.Handlers()...)
}

//export go_allocations
func go_allocations() uint64 { return measure.Allocations() }

func main() {}
