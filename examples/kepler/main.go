// Command kepler is a library for JAX that solves Kepler's equation, M = E - e sin E, for E. JAX never
// differentiates the iteration: the derivatives follow from the solution. "make example-kepler" runs orbit.py on it.
package main

import (
	"math"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

var (
	solveHandler = xlaffi.Define("kepler", solve, xlaffi.Signature("(),()->()"),
		xlaffi.Doc("Solves Kepler's equation for the eccentric anomaly."),
		xlaffi.SaveResults(), xlaffi.Partials(slopesHandler), xlaffi.WritesAll())
	slopesHandler = xlaffi.Define("kepler_slopes", slopes, xlaffi.Signature("(),(),()->(),()"),
		xlaffi.Partials(curvaturesHandler), xlaffi.WritesAll())
	curvaturesHandler = xlaffi.Define("kepler_curvatures", curvatures, xlaffi.Signature("(),(),()->(),(),(),()"),
		xlaffi.WritesAll())
)

func init() { export.Handlers(solveHandler) }

func main() {}

type solveParams struct {
	Mean         xlaffi.Arg[float64]    `doc:"The mean anomaly, in radians."`
	Eccentricity xlaffi.Arg[float64]    `doc:"From 0 up to, but not including, 1."`
	Anomaly      xlaffi.Result[float64] `doc:"The eccentric anomaly, in radians."`
}

func solve(_ xlaffi.Call, p solveParams) error {
	for i := range p.Anomaly.Batch().Len() {
		e := p.Eccentricity.At(i)[0]
		if !(0 <= e && e < 1) {
			return pjrt.Errorf(pjrt.InvalidArgument, "expected an eccentricity in [0, 1), got %v", e)
		}
		p.Anomaly.At(i)[0] = eccentricAnomaly(p.Mean.At(i)[0], e)
	}
	return nil
}

// eccentricAnomaly uses Newton's method. The equation is convex between 0 and pi, so from pi each step
// descends, until rounding stops it.
func eccentricAnomaly(mean, e float64) float64 {
	reduced := math.Remainder(mean, 2*math.Pi)
	anomaly := math.Pi
	for {
		sin, cos := math.Sincos(anomaly)
		next := anomaly - (anomaly-e*sin-math.Abs(reduced))/(1-e*cos)
		if !(next < anomaly) {
			return mean - reduced + math.Copysign(anomaly, reduced)
		}
		anomaly = next
	}
}

// solution holds the operands of solve and, through SaveResults, its result. The slopes depend on the mean
// anomaly only through that result.
type solution struct {
	Mean                  xlaffi.Arg[float64] `xla:"nograd"`
	Eccentricity, Anomaly xlaffi.Arg[float64]
}

type slopesParams struct {
	solution
	ByMean, ByEccentricity xlaffi.Result[float64]
}

func slopes(_ xlaffi.Call, p slopesParams) error {
	for i := range p.ByMean.Batch().Len() {
		sin, cos := math.Sincos(p.Anomaly.At(i)[0])
		slope := 1 / (1 - p.Eccentricity.At(i)[0]*cos)
		p.ByMean.At(i)[0], p.ByEccentricity.At(i)[0] = slope, slope*sin
	}
	return nil
}

// curvaturesParams has the derivatives of each of the two slopes, by the eccentricity and by the anomaly.
type curvaturesParams struct {
	solution
	FirstByEccentricity, FirstByAnomaly, SecondByEccentricity, SecondByAnomaly xlaffi.Result[float64]
}

func curvatures(_ xlaffi.Call, p curvaturesParams) error {
	for i := range p.FirstByAnomaly.Batch().Len() {
		e := p.Eccentricity.At(i)[0]
		sin, cos := math.Sincos(p.Anomaly.At(i)[0])
		slope := 1 / (1 - e*cos)
		byEccentricity, byAnomaly := slope*slope*cos, -slope*slope*e*sin
		p.FirstByEccentricity.At(i)[0], p.FirstByAnomaly.At(i)[0] = byEccentricity, byAnomaly
		p.SecondByEccentricity.At(i)[0], p.SecondByAnomaly.At(i)[0] = byEccentricity*sin, byAnomaly*sin+slope*cos
	}
	return nil
}
