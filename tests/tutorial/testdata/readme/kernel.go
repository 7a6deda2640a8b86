package main

import (
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/xlacall/xlacall/xlaffi/export"
)

//go:generate xlacall gen

//xlacall:kernel (n),(),()->() grad
func likelihood(lifetimes []float64, shape, scale float64) (sum float64) {
	model := distuv.Weibull{K: shape, Lambda: scale}
	for _, t := range lifetimes {
		sum += model.LogProb(t)
	}
	return sum
}

func init() { export.Handlers(kernelHandlers()...) }

func main() {}
