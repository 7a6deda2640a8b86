package gradients

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"
)

// A made-up substrate that absorbs blue light: its refractive index at some wavelengths, in nanometres.
var (
	knots     = []float64{380, 440, 520, 640, 820}
	substrate = []complex128{5.2 + 0.5i, 4.6 + 0.2i, 4.2 + 0.06i, 3.9 + 0.02i, 3.7 + 0.005i}
)

// layers returns how much s- and p-polarized light a stack of thin films on the substrate reflects into the air,
// by the films' characteristic matrices. The first film is the top one.
//
//xlacall:kernel (n),(n),(),()->(),() grad
func layers(indices []complex128, depths []float64, wavelength, angle float64) (s, p float64, err error) {
	k, _ := slices.BinarySearch(knots, wavelength)
	if k == 0 || k == len(knots) {
		return 0, 0, fmt.Errorf("the substrate is not tabulated at %g nm", wavelength)
	}
	t := complex((wavelength-knots[k-1])/(knots[k]-knots[k-1]), 0)
	sin := math.Sin(angle)
	// The first admittance, that of s, is also the normal part of the wave vector.
	admittances := func(n complex128) [2]complex128 {
		q := cmplx.Sqrt(n*n - complex(sin*sin, 0))
		return [2]complex128{q, n * n / q}
	}
	electric, magnetic := [2]complex128{1, 1}, admittances((1-t)*substrate[k-1]+t*substrate[k])
	for film := len(indices) - 1; film >= 0; film-- {
		ys := admittances(indices[film])
		phase := ys[0] * complex(2*math.Pi*depths[film]/wavelength, 0)
		even, odd := cmplx.Cos(phase), -1i*cmplx.Sin(phase)
		for i, y := range ys {
			electric[i], magnetic[i] = even*electric[i]+odd*magnetic[i]/y, odd*y*electric[i]+even*magnetic[i]
		}
	}
	var power [2]float64
	for i, air := range admittances(1) {
		r := (air*electric[i] - magnetic[i]) / (air*electric[i] + magnetic[i])
		power[i] = real(r)*real(r) + imag(r)*imag(r)
	}
	return power[0], power[1], nil
}
