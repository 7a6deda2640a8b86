package k

//xlacall:kernel (n)->(n)
func double(x, y []int32) {
	for i, v := range x {
		y[i] = 2 * v
	}
}
