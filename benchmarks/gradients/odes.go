package gradients

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// integrate takes classical Runge-Kutta steps of y' = slope(y), in place.
func integrate(y []float64, dt float64, steps int, slope func(rate, y []float64)) {
	var stages [4][]float64
	for i := range stages {
		stages[i] = make([]float64, len(y))
	}
	probe := make([]float64, len(y))
	for range steps {
		slope(stages[0], y)
		for i, share := range [...]float64{0.5, 0.5, 1} {
			floats.AddScaledTo(probe, y, share*dt, stages[i])
			slope(stages[i+1], probe)
		}
		for i := range y {
			y[i] += dt / 6 * (stages[0][i] + 2*(stages[1][i]+stages[2][i]) + stages[3][i])
		}
	}
}

// pendulum follows a double pendulum, whose state is two angles from the vertical and their rates.
//
//xlacall:kernel (4),(2),(2)->(4) grad
func pendulum(start, masses, rods, end []float64, dt float64, steps int) {
	const g = 9.80665
	share := masses[1] / (masses[0] + masses[1])
	copy(end, start)
	integrate(end, dt, steps, func(rate, y []float64) {
		sin, cos := math.Sincos(y[0] - y[1])
		upper := -share*rods[1]*y[3]*y[3]*sin - g*math.Sin(y[0])
		lower := rods[0]*y[2]*y[2]*sin - g*math.Sin(y[1])
		coupling := 1 - share*cos*cos
		rate[0], rate[1] = y[2], y[3]
		rate[2] = (upper - share*cos*lower) / (coupling * rods[0])
		rate[3] = (lower - cos*upper) / (coupling * rods[1])
	})
}

// ode is GradBench's chain: from zero, y[0]' = x[0] and y[i]' = x[i] y[i-1], until the time 2.
//
//xlacall:kernel (n)->(n) grad
func ode(x, end []float64, steps int) {
	clear(end)
	integrate(end, 2/float64(steps), steps, func(rate, y []float64) {
		rate[0] = x[0]
		for i := 1; i < len(y); i++ {
			rate[i] = x[i] * y[i-1]
		}
	})
}
