package shapes

import "github.com/xlacall/xlacall/xlaffi/kernel"

//xlacall:kernel (),()->() fast name=over_root
func overRoot(x, y float32) float32 { return x / kernel.Sqrt(y) }
