//go:build go1.21

package main

func sharedLoopVariables(n int) (sum int) {
	var reads []func() int
	for i := 0; i < n; i++ {
		reads = append(reads, func() int { return i })
	}
	for k, v := range []int{3, n, 5} {
		p := &v
		reads = append(reads, func() int { return k + *p })
	}
	for _, read := range reads {
		sum = 3*sum + read()
	}
	return sum
}
