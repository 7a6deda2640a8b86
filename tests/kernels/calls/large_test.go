package calls

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func noise[T float32 | float64](dims ...int) array {
	a, random := counting[T](dims...), rand.New(rand.NewPCG(1, 2))
	for i := range a.Data.([]T) {
		a.Data.([]T)[i] = T(random.Float64())
	}
	return a
}

// askedContext counts the questions whether it has ended. ParallelFor asks before each range.
type askedContext struct {
	context.Context
	asked  atomic.Int64
	onEach func()
}

func (c *askedContext) Err() error {
	if c.asked.Add(1); c.onEach != nil {
		c.onEach()
	}
	return c.Context.Err()
}

func calledFrom(function string) bool {
	stack := make([]byte, 1<<12)
	return bytes.Contains(stack[:runtime.Stack(stack, false)], []byte(function))
}

func TestALargeMemberGivesGosResultOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, c := range map[string]struct {
		h       *xlaffi.Handler
		attrs   attrs
		operand array
		whole   bool // no loop is split
	}{
		"rows":                     {h: blurHandler, operand: noise[float32](701, 523)},
		"rows of a few members":    {h: blurHandler, operand: noise[float32](3, 701, 523)},
		"rows of a small member":   {h: blurHandler, operand: noise[float32](9, 11), whole: true},
		"time steps":               {h: diffuseHandler, attrs: attrs{"steps": 3}, operand: noise[float32](1031, 1009)},
		"slices that are apart":    {h: smearHandler, attrs: attrs{"inPlace": false}, operand: noise[float64](150_003)},
		"slices that overlap":      {h: smearHandler, attrs: attrs{"inPlace": true}, operand: noise[float64](150_003), whole: true},
		"columns":                  {h: sumDownHandler, operand: noise[float64](601, 517)},
		"an exact sum, in strips":  {h: potentialHandler, operand: noise[float32](2500, 3)},
		"a fast sum":               {h: fastPotentialHandler, operand: noise[float32](1000, 3)},
		"several reductions":       {h: surveyHandler, operand: noise[float32](1_000_003)},
		"arenas and stacks":        {h: rowTotalsHandler, operand: noise[float64](2003, 300)},
		"a recurrence in each one": {h: orbitsHandler, attrs: attrs{"steps": 2000}, operand: noise[float64](1001)},
	} {
		t.Run(name, func(t *testing.T) {
			var first []array
			asked := map[int]int64{}
			for _, cores := range []int{1, 2, 7} {
				runtime.GOMAXPROCS(cores)
				ctx := &askedContext{Context: t.Context()}
				got, err := xlaffitest.Run(ctx, c.h, xlaffitest.Config{Attrs: c.attrs}, c.operand)
				require.NoError(t, err)
				if first == nil {
					first = got
				}
				assert.True(t, assert.ObjectsAreEqual(first, got), "the result differs on %d cores", cores)
				asked[cores] = ctx.asked.Load()
			}
			assert.Equal(t, !c.whole, asked[7] > asked[1], "more cores get more ranges: %v", asked)
			if alsoRun != nil && c.h != fastPotentialHandler { // That one rounds otherwise on a GPU.
				alsoRun(t, c.h, c.attrs, []array{c.operand}, first, nil)
			}
		})
	}
}

func TestTheFirstOfTwoZerosStaysThePeak(t *testing.T) {
	x := slices.Repeat([]float32{-1}, 1_000_000)
	x[300_000], x[900_000] = float32(math.Copysign(0, -1)), 0
	got := run(t, surveyHandler, nil, xlaffitest.Vector(x...))
	assert.Equal(t, []int64{999_998}, got[0].Data)
	assert.True(t, math.Signbit(float64(got[3].Data.([]float32)[0])))
}

func TestALargeMemberReportsItsFirstFault(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	const h, w = 1000, 700
	image, palette := make([]int32, 2*h*w), xlaffitest.Vector[int32](5, 6)
	assert.Equal(t, slices.Repeat([]int32{5}, 2*h*w), run(t, recolorHandler, nil, xlaffitest.Of(image, 2, h, w), palette)[0].Data)
	for row := 400; row < h; row++ {
		image[(h+row)*w+w/2] = int32(row)
	}
	_, err := try(t, recolorHandler, nil, xlaffitest.Of(image, 2, h, w), palette)
	assert.Equal(t, pjrt.OutOfRange, pjrt.CodeOf(err))
	assert.Regexp(t, `member 1: large.go:\d+: .*index out of range \[400\] with length 2`, err)

	image[(h+399)*w+w-1] = -1
	_, err = try(t, recolorHandler, nil, xlaffitest.Of(image, 2, h, w), palette)
	assert.ErrorContains(t, err, "member 1: row 399 has no color")
}

func TestALargeMemberStopsWhenItIsCanceled(t *testing.T) {
	parent, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The context ends as the first range starts, and no range would end by itself.
	ctx := &askedContext{Context: parent, onEach: func() {
		if calledFrom("parallelLoop") {
			go cancel()
		}
	}}
	_, err := xlaffitest.Run(ctx, orbitsHandler, xlaffitest.Config{Attrs: attrs{"steps": 1 << 60}}, noise[float64](1001))
	assert.ErrorIs(t, err, context.Canceled)
}
