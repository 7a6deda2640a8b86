package kernels

//xlacall:kernel ()->() name=compiled_shift
func compiledShift(x, step float32) float32 { return x + step }
