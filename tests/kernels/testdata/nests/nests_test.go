package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

var (
	run = func(ctx context.Context, h *xlaffi.Handler, attrs map[string]any, x xlaffitest.Array) ([]float64, error) {
		results, err := xlaffitest.Run(ctx, h, xlaffitest.Config{Attrs: attrs}, x)
		if err != nil {
			return nil, err
		}
		return results[0].Data.([]float64), nil
	}
	sizes    = [][3]int{{1, 1, 0}, {5, 3, 1}, {37, 41, 0}, {37, 41, 2}, {300, 20, 19}, {20, 60, 1}}
	badIndex = regexp.MustCompile(`index out of range \[-?\d+\]`)
)

func runPlain(n nest, x []float64, h, w, k int) (y []float64, fault string) {
	defer func() {
		if r := recover(); r != nil {
			fault = fmt.Sprint(r)
		}
	}()
	y = make([]float64, len(x))
	n.plain(x, y, h, w, k)
	return y, ""
}

func TestNests(t *testing.T) {
	agreed, faults := 0, 0
	for _, handler := range kernelHandlers() {
		for _, size := range sizes {
			n, h, w, k := nests[handler.Name()], size[0], size[1], size[2]
			x, random := make([]float64, h*w), rand.New(rand.NewPCG(uint64(h), uint64(k)))
			for i := range x {
				x[i] = random.Float64()
			}
			want, fault := runPlain(n, x, h, w, k)
			got, err := run(t.Context(), handler, map[string]any{"k": int64(k)}, xlaffitest.Of(x, h, w))
			// Go leaves open which of a statement's faults comes first, so only two bad indices are compared.
			first, reported := badIndex.FindString(fault), badIndex.FindString(fmt.Sprint(err))
			switch {
			case (fault == "") != (err == nil), !n.backwards && first != "" && reported != "" && first != reported:
				t.Errorf("%s of %v: the error is %v, and in Go %q", handler.Name(), size, err, fault)
			case err != nil:
				faults++
			case !slices.Equal(want, got):
				t.Errorf("%s of %v: the result differs from Go's", handler.Name(), size)
			default:
				agreed++
			}
		}
	}
	if t.Logf("%d results and %d errors agree", agreed, faults); agreed < faults || faults == 0 {
		t.Error("the kernels must mostly succeed, and sometimes fail")
	}
}
