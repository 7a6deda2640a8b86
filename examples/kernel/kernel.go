package main

import (
	"math"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// logSumExp returns log(Σ exp(x)), without overflow.
//
//xlacall:kernel (n)->() fast grad name=log_sum_exp
func logSumExp(x []float32) float32 {
	most := float32(-math.MaxFloat32)
	for _, v := range x {
		most = max(most, v)
	}
	var sum float32
	for _, v := range x {
		sum += kernel.Exp(v - most)
	}
	return most + kernel.Log(sum)
}
