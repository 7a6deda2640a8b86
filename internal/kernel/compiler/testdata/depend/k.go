package k

//xlacall:launch
func count(i int, x []uint8, bins []int32) { bins[x[i]]++ }
