package calls

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/trace"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

const repeated = `
func.func @main(%%x: %[1]s, %%n: tensor<i32>) -> %[1]s {
  %%zero = stablehlo.constant dense<0> : tensor<i32>
  %%one = stablehlo.constant dense<1> : tensor<i32>
  %%end:2 = stablehlo.while(%%i = %%zero, %%v = %%x) : tensor<i32>, %[1]s cond {
    %%more = stablehlo.compare NE, %%i, %%n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %%more : tensor<i1>
  } do {
    %%w = stablehlo.custom_call @%[2]s(%%v) {api_version = 4 : i32, %[3]s} : (%[1]s) -> %[1]s
    %%next = stablehlo.add %%i, %%one : tensor<i32>
    stablehlo.return %%next, %%w : tensor<i32>, %[1]s
  }
  return %%end#1 : %[1]s
}`

// loop is a program that feeds a kernel's result back to it.
type loop struct {
	t      *testing.T
	client *pjrt.Client
	exe    *pjrt.Executable
	// inGo counts the calls of the last run that have entered Go, and a few more. Each asks whether its context has ended.
	inGo int64
}

func newLoop(t *testing.T, h *xlaffi.Handler, size int, attributes string) *loop {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	require.NoError(t, xlaffi.Register(client, h))
	exe, err := client.Compile(t.Context(), fmt.Appendf(nil, repeated, fmt.Sprintf("tensor<%dxf32>", size), h.Name(), attributes))
	require.NoError(t, err)
	return &loop{t: t, client: client, exe: exe}
}

func (l *loop) try(ctx context.Context, x []float32, turns int32, opts ...pjrt.RunOption) ([]float32, error) {
	start, err := pjrt.FromSlice(l.client, x, len(x))
	require.NoError(l.t, err)
	n, err := pjrt.FromSlice(l.client, []int32{turns})
	require.NoError(l.t, err)
	asked := &askedContext{Context: ctx}
	results, err := l.exe.Run(asked, []*pjrt.Buffer{start, n}, opts...)
	if l.inGo = asked.asked.Load(); err != nil {
		return nil, err
	}
	return pjrt.ToSlice[float32](l.t.Context(), results[0])
}

func (l *loop) run(x []float32, turns int32, opts ...pjrt.RunOption) []float32 {
	y, err := l.try(l.t.Context(), x, turns, opts...)
	require.NoError(l.t, err)
	return y
}

const turns, few = 101, 20

func TestASmallCallStaysInC(t *testing.T) {
	const none, tiny = "backend_config = {}", math.SmallestNonzeroFloat32
	ramp := counting[float32](10_000).Data.([]float32)
	reversed := slices.Clone(ramp)
	slices.Reverse(reversed)
	for name, c := range map[string]struct {
		h          *xlaffi.Handler
		attributes string
		x, want    []float32
		inGo       bool
	}{
		"an attribute":       {h: scaleHandler, attributes: "backend_config = {by = -1.0 : f32}", x: []float32{1, 2, 3, 4}, want: []float32{-1, -2, -3, -4}},
		"a subnormal number": {h: scaleHandler, attributes: "backend_config = {by = -1.0 : f32}", x: []float32{tiny}, want: []float32{-tiny}},
		"a cleared result":   {h: tallyHandler, attributes: "backend_config = {weights = array<f32: 1.0, 2.0, 3.0>}", x: []float32{1, 2, 3, 4}, want: []float32{102, 204, 306, 105}},
		"a little memory":    {h: reverseHandler, attributes: none, x: []float32{1, 2, 3}, want: []float32{3, 2, 1}},
		"much memory":        {h: reverseHandler, attributes: none, x: ramp, want: reversed, inGo: true},
		"other cores":        {h: countDownHandler, attributes: none, x: slices.Repeat([]float32{200}, 1<<20), want: slices.Repeat([]float32{99}, 1<<20), inGo: true},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLoop(t, c.h, len(c.x), c.attributes)
			assert.True(t, slices.Equal(c.want, l.run(c.x, turns)))
			assert.Equal(t, c.inGo, l.inGo > few, "Go was asked %d times", l.inGo)
		})
	}
}

// The sites outnumber a handler's common shortcuts, and differ from each other in one thing at a time.
func TestEachSiteGetsItsOwnResultInC(t *testing.T) {
	for range 2 {
		for _, c := range []struct {
			attribute string
			size      int
			step      float32
		}{{"up = 1.0", 2, 1}, {"up = 2.0", 2, 2}, {"dn = 2.0", 2, -2}, {"dn = 2.0", 3, -2}, {"dn = 3.0", 3, -3}, {"up = 3.0", 1, 3}} {
			l := newLoop(t, nudgeHandler, c.size, "backend_config = {"+c.attribute+" : f32}")
			assert.Equal(t, slices.Repeat([]float32{turns * c.step}, c.size), l.run(make([]float32, c.size), turns), c)
			assert.Less(t, l.inGo, int64(few), c)
		}
	}
}

func TestAnAliasedOperandLeavesC(t *testing.T) {
	const alias = ", output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]"
	for _, aliases := range []string{"", alias} {
		l := newLoop(t, mirrorHandler, 3, "backend_config = {}"+aliases)
		assert.Equal(t, []float32{3, 2, 1}, l.run([]float32{1, 2, 3}, turns))
		assert.Equal(t, aliases != "", l.inGo > few)
	}
}

func TestAnErrorLeavesC(t *testing.T) {
	l := newLoop(t, countDownHandler, 2, "backend_config = {}")
	for range 3 {
		_, err := l.try(t.Context(), []float32{200, 50}, turns)
		require.ErrorIs(t, err, errNegative)
		assert.ErrorContains(t, err, "member 1")
		assert.Equal(t, []float32{99, 199}, l.run([]float32{200, 300}, turns))
		assert.Less(t, l.inGo, int64(few))
	}
}

func TestACallInCReadsAVariableAsItIsNow(t *testing.T) {
	l := newLoop(t, incrementHandler, 1, "backend_config = {}")
	assert.Equal(t, []float32{201}, l.run([]float32{0}, turns))
	increments[1] = 4
	t.Cleanup(func() { increments[1] = 2 })
	assert.Equal(t, []float32{401}, l.run([]float32{0}, turns))
	assert.Less(t, l.inGo, int64(few))
}

func TestATracedRunSeesEachSmallCall(t *testing.T) {
	l, recorder := newLoop(t, scaleHandler, 1, "backend_config = {by = 1.0 : f32}"), trace.New()
	l.run([]float32{1}, turns)
	l.run([]float32{1}, turns, recorder.RunOption())
	assert.GreaterOrEqual(t, l.inGo, int64(turns))
	l.run([]float32{1}, turns)
	assert.Less(t, l.inGo, int64(few))
}

func TestALoopOfSmallCallsIsCanceled(t *testing.T) {
	l := newLoop(t, scaleHandler, 1, "backend_config = {by = 1.0 : f32}")
	l.run([]float32{1}, turns)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := l.try(ctx, []float32{1}, -1) // The count would have to wrap.
	require.ErrorIs(t, err, context.DeadlineExceeded)
	l.run([]float32{1}, turns)
	assert.Less(t, l.inGo, int64(few))
}

func TestAFastReciprocalRootKeepsItsStatedError(t *testing.T) {
	checkReciprocalRoot(t, func(operands ...array) []float32 {
		// Each processor has its own estimate, so this is not a call that a GPU must repeat bit for bit.
		results, err := xlaffitest.Run(t.Context(), overRootHandler, xlaffitest.Config{}, operands...)
		require.NoError(t, err)
		return results[0].Data.([]float32)
	})
}

func checkReciprocalRoot(t *testing.T, call func(operands ...array) []float32) {
	t.Helper()
	ys := []float32{0, 1e-42, float32(math.Inf(1)), -1, float32(math.NaN()), math.MaxFloat32, 0x1p-126}
	for bits := uint32(0x3f800000); bits < 0x40800000; bits += 61 { // The error repeats with each factor of four.
		ys = append(ys, math.Float32frombits(bits))
	}
	got := call(xlaffitest.Of([]float32{3}), xlaffitest.Vector(ys...))
	assert.True(t, math.IsNaN(float64(got[3])) && math.IsNaN(float64(got[4])))
	assert.Equal(t, []float32{ys[2], 0}, []float32{got[0], got[2]})
	var worst int64
	for i, y := range ys {
		if y > 0 {
			off := int64(math.Float32bits(got[i])) - int64(math.Float32bits(float32(3/math.Sqrt(float64(y)))))
			worst = max(worst, off, -off)
		}
	}
	t.Log(worst, "ULP")
	assert.LessOrEqual(t, worst, int64(5))
}
