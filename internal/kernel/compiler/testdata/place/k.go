package k

//xlacall:kernel (n)->()
func scratch(sizes []uint8) (sum uint8) {
	var fixed [4]uint8
	for _, size := range sizes {
		varying := make([]uint8, size)
		copy(varying, sizes)
		sum += fixed[size&3] + varying[size/2]
		fixed[sum&3]++
	}
	return sum
}
