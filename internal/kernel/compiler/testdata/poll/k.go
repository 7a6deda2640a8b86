package k

//xlacall:kernel (n),()->()
func repeat(x []int32, times int) (sum int32) {
	for range times {
		for _, v := range x {
			sum = sum*sum + v
		}
	}
	return sum
}
