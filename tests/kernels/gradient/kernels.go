// Package gradient holds kernels that test how their derivatives are called, from Go and as handlers.
package gradient

import (
	"errors"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/internal/kernel/compiler/bootstrap .

var errNegative = errors.New("negative")

//xlacall:kernel (n),(n),()->() grad=2
func energy(x, y []float64, scale float64) float64 {
	var sum float64
	for i, v := range x {
		sum += v * v * y[i]
	}
	return scale * sum
}

//xlacall:kernel (n),()->(n),() grad
func spread[T float32 | float64](x []T, gain T, y []T, offset T) (total T) {
	for i, v := range x {
		y[i] += gain*v + offset
		total += v * v
	}
	return total
}

//xlacall:kernel (m,k),(k)->(m) grad nograd=x
func apply(a, x, y []float64, k int) {
	for i := range y {
		for j, v := range x {
			y[i] += a[i*k+j] * v
		}
	}
}

//xlacall:kernel ()->() grad
func root(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegative
	}
	return kernel.Sqrt(x), nil
}

//xlacall:kernel (n),()->() grad
func pick(table []float64, at int32) float64 { return 2 * table[at] }

type point struct{ X, Y float64 }

//xlacall:kernel (n,2),(2)->(2) grad
func moment(points []point, origin point) (m point) {
	for _, p := range points {
		m.X += (p.X - origin.X) * (p.X - origin.X)
		m.Y += p.X * (p.Y - origin.Y)
	}
	return m
}

//xlacall:kernel (),()->() grad=2
func product(z, w complex128) complex128 { return z * z * w }

//xlacall:kernel ()->() grad
func power(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

//xlacall:kernel (n)->(),() grad=2
func largestCube(x []float64) (cube float64, at int32) {
	for i, v := range x {
		if v > x[at] {
			at = int32(i)
		}
	}
	return x[at] * x[at] * x[at], at
}

//xlacall:kernel (n)->(),() grad=2
func extremes(x []float64) (most, least float64) {
	most, least = x[0], 1
	for _, v := range x[1:] {
		most = max(most, v)
	}
	for i := range x {
		if square := x[i] * x[i]; square < least {
			least = square
		}
	}
	return most, least
}

// misfit's points only add to sums, and each has a loop that needs a tape.
//
//xlacall:kernel (k),(n)->(),(n) grad=2
func misfit(terms, points, values []float64) (sum float64) {
	for i, t := range points {
		value, power := 0.0, 1.0
		for _, c := range terms {
			if value, power = value+c*power, power*t; power*power < 1e-3 {
				break
			}
		}
		if values[i] = value; t > -0.5 {
			sum += value * value
		}
	}
	return kernel.Sqrt(sum)
}
