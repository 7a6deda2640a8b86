// Command fit finds the parameters of a differential equation from data, with gonum/optimize and no XLA. Built with
// -buildmode=c-shared, it is the library with which fit.py does the same from JAX. "make example-fit" runs both.
package main

import (
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/optimize"

	"github.com/xlacall/xlacall/xlaffi/export"
)

func init() { export.Handlers(kernelHandlers()...) }

func main() {
	// The data come from the equation's exact solution, so that the fit has a known answer.
	const rate, capacity, first = 0.9, 2.5, 0.1
	counts := make([]float64, 12)
	for t := range counts {
		counts[t] = capacity / (1 + (capacity/first-1)*math.Exp(-rate*float64(t)))
	}

	problem := optimize.Problem{
		Func: func(p []float64) float64 { return misfit(counts, p[0], p[1]) },
		Grad: func(gradient, p []float64) {
			if _, err := misfitGradient(counts, p[0], p[1], &gradient[0], &gradient[1]); err != nil {
				log.Fatal(err)
			}
		},
	}
	best, err := optimize.Minimize(problem, []float64{0.5, 2}, &optimize.Settings{GradientThreshold: 1e-7}, &optimize.BFGS{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Go finds the rate %.4f and the capacity %.4f\n", best.X[0], best.X[1])
}
