package calls

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"

	"gonum.org/v1/gonum/spatial/r3"
)

//xlacall:kernel (n)->() plain
func distinct[T float32 | int64 | complex128](x []T) int {
	seen := map[T]bool{}
	for _, v := range x {
		seen[v] = true
	}
	return len(seen)
}

var errTooLong = errors.New("too many digits")

//xlacall:kernel ()->(width),() plain default:base=10
func spell(x int32, digits []uint8, width int, base uint8) (bool, error) {
	text := strconv.FormatInt(int64(x), int(base))
	if len(text) > width {
		return false, fmt.Errorf("%s: %w", text, errTooLong)
	}
	return copy(digits, text) == width, nil
}

//xlacall:kernel (3),(n,3)->(3),(n,3) plain
func plainShift(by r3.Vec, points, shifted []r3.Vec, weights ...float64) (sum r3.Vec) {
	for i, p := range points {
		shifted[i] = r3.Add(p, by)
		sum = r3.Add(sum, r3.Scale(weights[i], p))
	}
	return sum
}

var plainCalls atomic.Int64

//xlacall:kernel ()->() plain
func counted(x float32) float32 {
	plainCalls.Add(1)
	return 2 * x
}

//xlacall:launch plain
func plainScan(i int, x, y []int32) error {
	if x[i] < 0 {
		return negativeError{float64(x[i])}
	}
	y[i] = x[i] + y[max(i-1, 0)]
	return nil
}

//xlacall:launch plain independent
func plainNorms(i int, points []r3.Vec, norms []float64, scale float32) {
	norms[i] = float64(scale) * r3.Norm(points[i])
}

type negativeError struct{ value float64 }

func (e negativeError) Error() string { return fmt.Sprint(e.value, " is negative") }
