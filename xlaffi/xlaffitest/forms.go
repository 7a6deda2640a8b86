package xlaffitest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

var formsType = xlaffi.NewType[*handler.Forms](handler.FormsName)

// compareForms repeats a call that reached generated code with the plain Go functions in its place. The
// outcome and the error are those of the compiled form.
func (c *call) compareForms(ctx context.Context, compiled *outcome, compiledErr error) error {
	noted, exact := c.forms.Noted()
	// Go has no limit on a function's memory or depth, short of the end of the process.
	if !noted || !c.repeatable || pjrt.CodeOf(compiledErr) == pjrt.ResourceExhausted {
		return nil
	}
	again := *c
	var err error
	if again.record, err = c.site.newRecord(ctx, []pjrt.RunOption{formsType.With(&handler.Forms{Plain: true})}); err != nil {
		return err
	}
	defer again.record.End()
	plain, plainErr := again.attempt(someJunk)
	switch {
	case ctx.Err() != nil, plainErr != nil && compiledErr != nil:
		return nil
	case plainErr != nil:
		return fmt.Errorf("%w: only the Go function fails: %w", ErrForms, plainErr)
	case compiledErr != nil:
		return fmt.Errorf("%w: only the compiled code fails", ErrForms)
	}
	for i, got := range compiled.results {
		want := plain.results[i]
		if at := firstDifference(got, want, exact, c.site.config.FormTolerance); at >= 0 {
			return fmt.Errorf("%w: element %s of result %d is %v in compiled code, and %v in Go", ErrForms,
				coordinates(at, got.Dims), i, reflect.ValueOf(got.Data).Index(at), reflect.ValueOf(want.Data).Index(at))
		}
	}
	return nil
}

// firstDifference returns the index of an element, or -1. All NaNs are equal, since neither Go nor C says
// which one an operation gives.
func firstDifference(got, want Array, exact bool, tolerance float64) int {
	if !exact && math.IsInf(tolerance, 1) {
		return -1
	}
	element := got.Shape().Type
	roundoff, isFloat := roundoffs[element]
	if !isFloat {
		a, b, size := got.bytes(), want.bytes(), element.Size()
		for at := 0; at < len(a); at += size {
			if !bytes.Equal(a[at:][:size], b[at:][:size]) {
				return at / size
			}
		}
		return -1
	}
	a, b := reals(got), reals(want)
	// A sum in another order is off by a part of its terms, however small it comes out.
	allowed := cmp.Or(tolerance, math.Sqrt(roundoff)) * largestMagnitude(b)
	for i := range a {
		same := math.Float64bits(a[i]) == math.Float64bits(b[i]) || math.IsNaN(a[i]) && math.IsNaN(b[i])
		if near := !exact && math.Abs(a[i]-b[i]) <= allowed; !same && !near {
			return i / (len(a) / got.Shape().Len())
		}
	}
	return -1
}

// largestMagnitude leaves out infinities and NaNs.
func largestMagnitude(values []float64) (largest float64) {
	for _, v := range values {
		if math.Abs(v) <= math.MaxFloat64 {
			largest = max(largest, math.Abs(v))
		}
	}
	return largest
}
