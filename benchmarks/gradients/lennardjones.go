package gradients

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

var errSmallBox = errors.New("the box is less than two cut-offs wide")

// lennardJones is the energy of atoms in a periodic cube, with the potential cut off and shifted to zero there.
//
//xlacall:kernel (n,3),(),()->() grad name=lennardjones
func lennardJones(coordinates []float64, epsilon, sigma float64, box, cutoff float64) (float64, error) {
	if box < 2*cutoff {
		return 0, errSmallBox
	}
	var atoms []r3.Vec
	for c := coordinates; len(c) > 0; c = c[3:] {
		atoms = append(atoms, r3.Vec{X: c[0], Y: c[1], Z: c[2]})
	}
	wrap := func(x float64) float64 { return x - box*math.Round(x/box) }
	pair := func(square float64) float64 {
		attraction := math.Pow(sigma*sigma/square, 3) //nolint:staticcheck // The job is written as its users would.
		return 4 * epsilon * (attraction*attraction - attraction)
	}
	atCutoff := pair(cutoff * cutoff)
	var energy float64
	for i := range atoms {
		for j := range i {
			gap := r3.Sub(atoms[i], atoms[j])
			if square := r3.Norm2(r3.Vec{X: wrap(gap.X), Y: wrap(gap.Y), Z: wrap(gap.Z)}); square < cutoff*cutoff {
				energy += pair(square) - atCutoff
			}
		}
	}
	return energy, nil
}
