// Command nests has the kernels of nests.go, which a test writes.
package main

type nest struct {
	plain func(x, y []float64, h, w, k int)
	// backwards says that its independent loops run in reverse, so that another fault may come first.
	backwards bool
}

func main() {}
