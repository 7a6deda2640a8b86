package main

import (
	"context"
	"encoding/binary"

	"github.com/xlacall/xlacall/tests/ongpu"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func init() {
	sizes = sizes[2:4] // The least that many blocks share.
	run = func(ctx context.Context, h *xlaffi.Handler, attrs map[string]any, x xlaffitest.Array) ([]float64, error) {
		results, err := ongpu.Run(ctx, h, attrs, x)
		if err != nil {
			return nil, err
		}
		y := make([]float64, results[0].Len())
		_, err = binary.Decode(results[0].Bytes(), binary.NativeEndian, y)
		return y, err
	}
}
