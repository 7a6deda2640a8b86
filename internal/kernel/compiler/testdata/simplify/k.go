package k

func thrice(f func()) {
	for range 3 {
		f()
	}
}

//xlacall:kernel ()->()
func power(x int32) int32 {
	y := int32(1)
	thrice(func() { y *= x })
	return y
}
