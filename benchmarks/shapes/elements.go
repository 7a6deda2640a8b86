package shapes

import "github.com/xlacall/xlacall/xlaffi/kernel"

//xlacall:kernel (),()->() fast name=over_root
func overRoot(x, y float32) float32 { return x / kernel.Sqrt(y) }

// shift does next to nothing, so it shows what a call costs.
//
//xlacall:kernel ()->() name=compiled_shift
func shift(x, step float32) float32 { return x + step }
