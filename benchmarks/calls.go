package main

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/xlacall/xlacall/benchmarks/kernels"
	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/pjrt"
)

func callRows() []row {
	const cpp, bare = "typed C++", "a bare cgo export"
	const plain, wide = "One call in a chain", "The same with 16 operands and 8 attributes"
	const kernel = "One call of a compiled kernel in a chain"
	nearCpp, nearBare := atMost(1.5).allocating(0), atMost(1.3).allocating(0)
	withTenant := kernels.TenantType.With(&kernels.Tenant{Step: 2})
	withCppTenant := cppTenant.With(unsafe.Pointer(&kernels.Tenant{Step: 2}))
	return []row{
		{"call/pjrt", plain, cpp, shiftChain("go_shift").side, shiftChain("cpp_shift").side, target{}},
		{"call/pjrt/bare", plain, bare, shiftChain("go_shift").side, shiftChain("bare_shift").side, nearBare},
		{"call/pjrt/compiled", kernel, cpp, shiftChain("compiled_shift").side, shiftChain("cpp_shift").side, atMost(1.2)},
		{"call/pjrt/state", "The same with state and user data", cpp, tenantChain("go_tenant", withTenant).side, tenantChain("cpp_tenant", withCppTenant).side, target{}},
		{"call/pjrt/wide", wide, cpp, wideChain("go_wide").side, wideChain("cpp_wide").side, nearCpp},
		{"call/jax", plain, cpp, inJAX("shift", "go_shift"), inJAX("shift", "cpp_shift"), target{}},
		{"call/jax/bare", plain, bare, inJAX("shift", "go_shift"), inJAX("shift", "bare_shift"), nearBare},
		{"call/jax/compiled", kernel, cpp, inJAX("shift", "compiled_shift"), inJAX("shift", "cpp_shift"), atMost(1.2)},
		{"call/jax/buffer_callback", plain, "`buffer_callback`", inJAX("shift", "go_shift"), inJAX("buffer_callback"), faster(7)},
		{"call/jax/pure_callback", plain, "`pure_callback`", inJAX("shift", "go_shift"), inJAX("pure_callback"), faster(100)},
		{"call/jax/state", "The same with state", cpp, inJAX("shift", "go_stateful"), inJAX("shift", "cpp_stateful"), target{}},
		{"call/jax/wide", wide, cpp, inJAX("wide", "go_wide"), inJAX("wide", "cpp_wide"), nearCpp},
	}
}

const (
	chainLength = 200
	vector      = "tensor<4xf32>"
	stepOfOne   = "step = 1.0 : f32"
)

// chain is a loop over chainLength call sites, each of which adds step to an f32[4].
type chain struct {
	op      operation
	step    int
	options []pjrt.RunOption
}

func shiftChain(target string) chain {
	return chain{op: customCall(target, vector, stepOfOne, 0), step: 1}
}

func tenantChain(target string, tenant pjrt.RunOption) chain {
	return chain{customCall(target, vector, stepOfOne, 0), 1 + 2, []pjrt.RunOption{tenant}}
}

func wideChain(target string) chain {
	attrs := make([]string, 8)
	for i := range attrs {
		attrs[i] = fmt.Sprintf("a%d = 1.0 : f32", i)
	}
	return chain{op: customCall(target, vector, strings.Join(attrs, ", "), 15), step: 15 + 8}
}

func (c chain) side() measure.Side { return c.on(client()) }

func (c chain) on(client *pjrt.Client) measure.Side {
	exe := must(client.Compile(ctx, loopProgram(vector, c.op, chainLength)))
	zeros, ones := must(pjrt.FromSlice(client, make([]float32, 4), 4)), must(pjrt.FromSlice(client, filled(1), 4))
	return func(n int) measure.Sample {
		n = min(n, 1<<24/(chainLength*c.step)) // An f32 counts exactly this far.
		args := []*pjrt.Buffer{zeros, ones, must(pjrt.FromSlice(client, []int32{int32(n)}))}
		var results []*pjrt.Buffer
		s := measure.Time(n*chainLength, func() { results = must(exe.Run(ctx, args, c.options...)) })
		expectEqual(filled(n*chainLength*c.step), fetch(results))
		return s
	}
}

func filled(value int) []float32 { return slices.Repeat([]float32{float32(value)}, 4) }
