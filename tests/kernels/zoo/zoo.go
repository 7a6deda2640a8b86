// Package zoo has kernels of many shapes, for the tests of the generator and the run time.
package zoo

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// axpy returns alpha*x + y.
//
//xlacall:kernel (),()->() default:alpha=2 name=scaled_sum
func axpy[T float32 | int32](x, y, alpha T) T { return alpha*x + y }

//xlacall:kernel ()->() options=cubeOptions
func cube(x float64) float64 { return x * x * x }

//xlacall:kernel ()->()
func cubeSlope(x float64) float64 { return 3 * x * x }

var cubeOptions = []xlaffi.Option{xlaffi.Partials(cubeSlopeHandler)}

//xlacall:kernel (n)->(n) fast
func softmax(x, y []float32) {
	most := float32(math.Inf(-1))
	for _, v := range x {
		most = max(most, v)
	}
	var sum float32
	for i, v := range x {
		y[i] = kernel.Exp(v - most)
		sum += y[i]
	}
	for i := range y {
		y[i] /= sum
	}
}

//xlacall:kernel (),(m)->() nograd=table
func lookup(k int32, table []float32) float32 { return table[k] }

//xlacall:kernel (),(m)->()
func interpolate(x float32, table []float32) float32 {
	at := x * float32(len(table)-1)
	k := min(max(int(at), 0), len(table)-2)
	return table[k] + (at-float32(k))*(table[k+1]-table[k])
}

// The coefficients are an attribute.
//
//xlacall:kernel ()->()
func horner(x float32, coefficients []float32) (y float32) {
	for _, c := range coefficients {
		y = y*x + c
	}
	return y
}

type vector struct{ x, y, z float32 }

func at(p []float32, i int) vector     { return vector{p[3*i], p[3*i+1], p[3*i+2]} }
func (v vector) minus(w vector) vector { return vector{v.x - w.x, v.y - w.y, v.z - w.z} }
func (v vector) dot(w vector) float32  { return v.x*w.x + v.y*w.y + v.z*w.z }

//xlacall:kernel (3),(3)->(3)
func cross(a, b, c []float32) {
	for i := range 3 {
		j, k := (i+1)%3, (i+2)%3
		c[i] = a[j]*b[k] - a[k]*b[j]
	}
}

//xlacall:kernel (3),(n,3)->()
func potential(point, bodies []float32, n int) (sum float32) {
	for j := range n {
		d := at(point, 0).minus(at(bodies, j))
		if square := d.dot(d); square > 0 {
			sum -= 1 / kernel.Sqrt(square)
		}
	}
	return sum
}

//xlacall:kernel (),()->(),()
func kepler(mean, eccentricity float64) (anomaly float64, steps int32) {
	anomaly = mean
	for steps < 50 {
		sin, cos := math.Sincos(anomaly)
		change := (anomaly - eccentricity*sin - mean) / (1 - eccentricity*cos)
		if anomaly -= change; math.Abs(change) < 1e-9 {
			break
		}
		steps++
	}
	return anomaly, steps
}

//xlacall:kernel (),(n)->()
func search(x float32, sorted []float32) int32 {
	lo, hi := 0, len(sorted)
	for lo < hi {
		if middle := (lo + hi) >> 1; sorted[middle] < x {
			lo = middle + 1
		} else {
			hi = middle
		}
	}
	return int32(lo)
}

//xlacall:kernel (m,k),(k,n)->(m,n)
func matmul(a, b, c []float32, m, k, n int) {
	for i := range m {
		for l := range k {
			for j := range n {
				c[i*n+j] += a[i*k+l] * b[l*n+j]
			}
		}
	}
}

//xlacall:kernel (n)->(n)
func smooth(x, y []float32) {
	for i, v := range x {
		if i > 0 {
			v += x[i-1]
		}
		if i+1 < len(x) {
			v += x[i+1]
		}
		y[i] = v / 3
	}
}

// The size of the result is an attribute that the function does not take.
//
//xlacall:kernel (n)->(k)
func head(x, y []int16) { clear(y[copy(y, x):]) }

//xlacall:kernel (),()->(),()
func divide(x, y int) (quotient int, exact bool) { return x / y, x%y == 0 }

//xlacall:kernel (),()->()
func mask(keep bool, x uint8) uint8 {
	if keep {
		return x
	}
	return 0
}

// Größe has names that C has too, or cannot have.
//
//xlacall:kernel (),()->()
func Größe(double, σ float64, NULL int8) float64 {
	register, _Bool, unix, xk_min_f64, lo := double, σ, float64(NULL), 1.0, 2.0 //nolint:revive // Likewise.
	return template(register, _Bool) + unix*xk_min_f64*lo
}

func template(this, class float64) float64 { return min(this, class) }

//xlacall:launch
func histogram(i int, x []float32, bins []int32, width float32) {
	kernel.AtomicAdd(&bins[int(x[i]/width)], 1)
}

//xlacall:launch
func zero[T int32 | float32](i int, x []T) { x[i] = 0 }

//xlacall:launch
func compact(i int, x, positive []float32, count []int32) {
	if x[i] > 0 {
		positive[kernel.AtomicAdd(&count[0], 1)] = x[i]
	}
}

//xlacall:launch
func swing(i int, angle, speed []float64, dt float64) {
	speed[i] -= dt * kernel.Sin(angle[i])
	angle[i] += dt * speed[i]
}

// The generator writes this loop twice, with the label that its early return needs.
//
//xlacall:kernel (),(m)->()
func lookupOrZero(k int32, table []float32) float32 {
	if k == 0 {
		return 0
	}
	return table[k]
}
