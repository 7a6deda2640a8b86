package k

//xlacall:kernel ()->()
func ramp(x float32) float32 {
	if x < 0 {
		return 0
	}
	return 2 * x
}
