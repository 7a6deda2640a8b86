package k

var scale int32

//xlacall:kernel ()->()
func constant(x int32) int32 { return 2 * x }

//xlacall:kernel ()->()
func variable(x int32) int32 { return scale * x }
