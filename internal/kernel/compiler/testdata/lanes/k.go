package k

//xlacall:kernel (n)->()
func last(x []float32) (level float32) {
	for _, v := range x {
		level += 0.1 * (v - level)
	}
	return level
}
