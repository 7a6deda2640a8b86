package main

import (
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

type gapsParams struct {
	X   xlaffi.Arg[float32]
	Y   xlaffi.Result[float32]
	Lag int `xla:"lag,default=1"`
}

func gaps(_ xlaffi.Call, p gapsParams) error {
	note(float32(p.X.Len()))
	for i := range p.Y.Batch().Len() {
		for j := range p.Y.At(i) {
			p.Y.At(i)[j] = p.X.At(i)[j+p.Lag] - p.X.At(i)[j]
		}
	}
	return nil
}

type gapsBackwardParams struct {
	X, DY xlaffi.Arg[float32]
	DX    xlaffi.Result[float32]
	Lag   int `xla:"lag,default=1"`
}

func gapsBackward(_ xlaffi.Call, p gapsBackwardParams) error {
	for i := range p.DX.Batch().Len() {
		for j, dy := range p.DY.At(i) {
			p.DX.At(i)[j] -= dy
			p.DX.At(i)[j+p.Lag] += dy
		}
	}
	return nil
}

type correlateParams struct {
	X, W xlaffi.Arg[float32]
	Y    xlaffi.Result[float32]
}

// correlate moves the window W along X in steps of 2.
func correlate(_ xlaffi.Call, p correlateParams) error {
	for i := range p.Y.Batch().Len() {
		for j := range p.Y.At(i) {
			for k, w := range p.W.At(i) {
				p.Y.At(i)[j] += w * p.X.At(i)[2*j+k]
			}
		}
	}
	return nil
}

func init() {
	export.Handlers(
		xlaffi.Define("gaps", gaps, xlaffi.Signature("(n)->(n-lag)"),
			xlaffi.Backward(xlaffi.Define("gaps_backward", gapsBackward, xlaffi.Signature("(n),(n-lag)->(n)")))),
		xlaffi.Define("correlate", correlate, xlaffi.Signature("(n),(m)->((n-m)/2+1)")),
	)
}
