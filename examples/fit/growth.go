package main

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

// misfit lets a population grow from its first count by y' = rate y (1 - y/capacity), and returns the sum of its squared
// distances from the later counts, which are one unit of time apart.
//
//xlacall:kernel (n),(),()->() grad nograd=counts
func misfit(counts []float64, rate, capacity float64) float64 {
	const steps, h = 10, 1.0 / 10
	slope := func(y float64) float64 { return rate * y * (1 - y/capacity) }
	y, sum := counts[0], 0.0
	for _, count := range counts[1:] {
		for range steps { // The classical Runge-Kutta method.
			k1 := slope(y)
			k2 := slope(y + h/2*k1)
			k3 := slope(y + h/2*k2)
			k4 := slope(y + h*k3)
			y += h / 6 * (k1 + 2*k2 + 2*k3 + k4)
		}
		sum += (y - count) * (y - count)
	}
	return sum
}
