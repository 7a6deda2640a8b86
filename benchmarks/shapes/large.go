package shapes

import "math"

// stencil takes one step of the heat equation on a plate whose edges keep their temperature.
//
//xlacall:kernel (h,w)->(h,w)
func stencil(plate, next []float32, h, w int) {
	for i := range h {
		for j := range w {
			k := i*w + j
			if i == 0 || i == h-1 || j == 0 || j == w-1 {
				next[k] = plate[k]
				continue
			}
			next[k] = plate[k] + 0.2*(plate[k-w]+plate[k+w]+plate[k-1]+plate[k+1]-4*plate[k])
		}
	}
}

// bodies returns the softened gravitational energy of n bodies of unit mass.
//
//xlacall:kernel (n,3)->() fast
func bodies(places []float64, n int) float64 {
	var energy float64
	for i := range n {
		for j := range i {
			dx, dy, dz := places[3*i]-places[3*j], places[3*i+1]-places[3*j+1], places[3*i+2]-places[3*j+2]
			energy -= 1 / math.Sqrt(dx*dx+dy*dy+dz*dz+0.01)
		}
	}
	return energy
}
