package zoo

// This file has kernels that count on what Go gives for nothing: memory that starts at zero, and calls that
// happen one after another.

//xlacall:kernel (n)->(n)
func addPositive(x, y []float32) {
	for i, v := range x {
		if v > 0 {
			y[i] += v
		}
	}
}

//xlacall:launch
func tally(i int, x, bins []int32) { bins[x[i]]++ }

//xlacall:launch
func runningTotal(i int, x, y []int32) { y[i+1] = y[i] + x[i] }

//xlacall:launch
func successor(i int, x, y []int32) { y[i] = x[i] + 1 }
