package k

//xlacall:kernel (n),(m)->()
func longer(x, y []int32) (sum int32) {
	if len(y) > len(x) {
		x = y
	}
	for _, v := range x {
		sum += v
	}
	return sum
}
