// Command derivatives compares generated gradients with differences of the Go functions, and prints what is wrong.
package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"syscall"
)

func expect(what string, got, want, tolerance float64) {
	if !(math.Abs(got-want) <= tolerance*(1+math.Abs(want))) {
		fmt.Printf("%s is %v, and should be %v\n", what, got, want)
		defer os.Exit(1)
	}
}

// compare takes a function of one vector, and one that gives the gradient of its weighted results.
func compare(name string, x []float64, count int, f func(x, y []float64), gradient func(x, dx, weights []float64) error) {
	const step = 1e-6
	for k := range count {
		dx, weights := make([]float64, len(x)), make([]float64, count)
		weights[k] = 1
		if err := gradient(x, dx, weights); err != nil {
			panic(err)
		}
		for i := range x {
			at := func(change float64) float64 {
				moved, y := slices.Clone(x), make([]float64, count)
				moved[i] += change
				f(moved, y)
				return y[k]
			}
			expect(fmt.Sprintf("%s: the derivative of result %d by %d", name, k, i), dx[i], (at(step)-at(-step))/(2*step), 1e-5)
		}
	}
}

func peakMegabytes() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return usage.Maxrss >> 10
}

func main() {
	compare("math", []float64{0.37, 1.71}, 45, func(x, y []float64) { reals(x[0], x[1], y) }, func(x, dx, w []float64) error {
		return realsGradient(x[0], x[1], make([]float64, len(w)), &dx[0], &dx[1], w)
	})
	for _, z := range [][]float64{{0.4, 0.3, 1.2, -0.7}, {-1.4, -0.6, 0.2, 0.5}} {
		compare("cmplx", z, 44, func(x, y []float64) { complexes(x[:2], x[2:], y) }, func(x, dx, w []float64) error {
			return complexesGradient(x[:2], x[2:], make([]float64, len(w)), dx[:2], dx[2:], w)
		})
	}
	compare("solved", []float64{2, 0, 0.5, 3, 1.5, 2.5}, 2, func(x, y []float64) { solved(x[:4], x[4:], y) }, func(x, dx, w []float64) error {
		return solvedGradient(x[:4], x[4:], make([]float64, len(w)), dx[:4], dx[4:], w)
	})

	var dx, dy float64
	if _, err := edgesGradient(0, 0, &dx, &dy); err != nil {
		panic(err)
	}
	const eulerGamma = 0.5772156649015329
	expect("at the edges, the derivative by x", dx, 1+5-eulerGamma+7, 1e-13)
	expect("at the edges, the derivative by y", dy, 5, 0)

	compare("relax", []float64{0.3, 0.8, 0.5, 1.1}, 1, func(x, y []float64) { y[0] = relax(x[:3], x[3], 300_000) }, func(x, dx, _ []float64) error {
		_, err := relaxGradient(x[:3], x[3], 300_000, dx[:3], &dx[3])
		return err
	})
	before := peakMegabytes()
	if _, err := decayGradient(2, 0.5, 10_000_000, &dx, &dy); err != nil {
		panic(err)
	}
	expect("the derivative of a long loop by its start", dx, 0.25, 1e-6)
	expect("the derivative of a long loop by its rate", dy, -1, 1e-6)
	if _, err := relaxGradient([]float64{0.3, 0.8}, 1, 10_000_000, nil, &dy); err != nil {
		panic(err)
	}
	expect("the megabytes above 64 for ten million steps", float64(max(peakMegabytes()-before-64, 0)), 0, 0)
	fmt.Println("ok")
}
