package calls

import (
	"errors"
	"fmt"
	"math"
)

//xlacall:kernel (),()->()
func root(x, scale float64) (float64, error) {
	if x < 0 {
		return 0, fmt.Errorf("root: %w", negativeError{x})
	}
	return scale * math.Sqrt(x), nil
}

var errEmpty = errors.New("the row is empty")

//xlacall:kernel (n)->()
func reciprocalOfFirst(x []float32) float32 {
	if len(x) == 0 {
		panic(errEmpty)
	}
	if x[0] == 0 {
		panic("it starts with zero")
	}
	return 1 / x[0]
}

var errLarge = errors.New("it is large")

func checkSize(v float32) error {
	if v > 100 {
		return fmt.Errorf("%v: %w", v, errLarge)
	}
	return nil
}

// accumulate adds x to its result, up to 100 for each element. Only Go can look into an error, so it takes over
// a member with a large element, after compiled code has written a part of the result.
//
//xlacall:kernel (n)->(n),()
func accumulate(x, y []float32) (clamped int32) {
	for i, v := range x {
		if err := checkSize(v); err != nil && err.Error() != "" {
			v = 100
			clamped++
		}
		y[i] += v
	}
	return clamped
}

//xlacall:kernel ()->()
func clamp(x float32) float32 {
	if err := checkSize(x); err != nil && err.Error() != "" {
		return 100
	}
	return x + 1
}

//xlacall:kernel (),(n)->()
func pick(k int32, table []float32) float32 { return table[k] }

//xlacall:launch
func invert(i int, x, y []float32) {
	if x[i] == 0 {
		panic("zero")
	}
	y[i] = 1 / x[i]
}

//xlacall:launch
func runningProduct(i int, x, y []float32) error {
	if x[i] == 0 {
		return errEmpty
	}
	y[i] = x[i] * max(y[max(i-1, 0)], 1)
	return nil
}
