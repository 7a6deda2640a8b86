// Command kepler is a library for JAX that solves Kepler's equation, M = E - e sin E, for E. The iteration is never
// differentiated: the derivatives follow from the solution. "make example-kepler" runs orbit.py on it.
package main

import (
	"math"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi/export"
	"github.com/xlacall/xlacall/xlaffi/kernel"
)

//go:generate go run github.com/xlacall/xlacall/cmd/xlacall gen

func init() { export.Handlers(kernelHandlers()...) }

func main() {}

// kepler returns the eccentric anomaly for a mean anomaly, both in radians.
//
//xlacall:kernel (),()->() grad=2
func kepler(mean, eccentricity float64) (float64, error) {
	if !(0 <= eccentricity && eccentricity < 1) {
		return 0, pjrt.Errorf(pjrt.InvalidArgument, "expected an eccentricity in [0, 1), got %v", eccentricity)
	}
	return solve(mean, eccentricity), nil
}

// solve uses Newton's method. The equation is convex between 0 and pi, so from pi each step descends, until
// rounding stops it.
//
//xlacall:derivative solveTangent
func solve(mean, e float64) float64 {
	reduced := mean - 2*math.Pi*kernel.Round(mean/(2*math.Pi))
	anomaly := math.Pi
	for {
		sin, cos := kernel.Sincos(anomaly)
		next := anomaly - (anomaly-e*sin-kernel.Abs(reduced))/(1-e*cos)
		if !(next < anomaly) {
			return mean - reduced + kernel.Copysign(anomaly, reduced)
		}
		anomaly = next
	}
}

// solveTangent differentiates both sides of the equation, and solves for the change of the anomaly.
func solveTangent(_, e, anomaly, dMean, de float64) float64 { //nolint:unused // The directive names it.
	sin, cos := kernel.Sincos(anomaly)
	return (dMean + de*sin) / (1 - e*cos)
}
