package main

import "github.com/xlacall/xlacall/xlaffi/kernel"

//go:generate go tool xlacall gen

// unit scales x to length 1.
//
//xlacall:kernel (n)->(n) fast grad
func unit(x, y []float32) {
	var squares float32
	for _, v := range x {
		squares += v * v
	}
	scale := 1 / kernel.Sqrt(squares)
	for i, v := range x {
		y[i] = v * scale
	}
}
