package calls

import (
	"slices"

	"github.com/xlacall/xlacall/tests/kernels/calls/tables"
)

//xlacall:kernel (n)->()
func median(x []float64) float64 {
	sorted := slices.Clone(x)
	slices.Sort(sorted)
	return sorted[len(sorted)/2]
}

// sieve counts the primes below limit.
//
//xlacall:kernel ()->()
func sieve(limit int) (primes int) {
	composite := make([]bool, limit)
	for i := 2; i < limit; i++ {
		if !composite[i] {
			primes++
			for k := i * i; k < limit; k += i {
				composite[k] = true
			}
		}
	}
	return primes
}

//xlacall:kernel (),()->()
func ackermann(m, n int) int {
	switch {
	case m == 0:
		return n + 1
	case n == 0:
		return ackermann(m-1, 1)
	}
	return ackermann(m-1, ackermann(m, n-1))
}

// collatz never ends for 0.
//
//xlacall:kernel ()->()
func collatz(x int) (steps int) {
	for ; x != 1; steps++ {
		if x%2 == 0 {
			x /= 2
		} else {
			x = 3*x + 1
		}
	}
	return steps
}

type stop struct {
	name   string
	delays []float64
	next   *stop
}

// Tests change these between calls.
var (
	Gain   = 1.0
	Rows   [][]float64
	Circle *stop
)

//xlacall:kernel (),()->()
func fromVariables(row, column int) float64 {
	s := Circle
	for range row {
		s = s.next
	}
	return Gain*Rows[row][column] + s.delays[0] + float64(s.name[0]) + tables.Offsets[column]
}

//xlacall:kernel ()->()
func amplify(x int) int { return x * int(Gain) }

//xlacall:launch
func medians(i int, x, y []float64, width int) {
	y[i] += Gain * median(x[i*width:][:width])
}
