package k

//xlacall:kernel ()->() grad
func square(x float32) float32 { return x * x }
