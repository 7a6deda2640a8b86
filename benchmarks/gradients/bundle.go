package gradients

import (
	"math"

	"gonum.org/v1/gonum/spatial/r3"
)

func vector(v []float64) r3.Vec { return r3.Vec{X: v[0], Y: v[1], Z: v[2]} }

// rotate turns p about an axis whose length is the angle, by Rodrigues's formula.
func rotate(p, axis r3.Vec) r3.Vec {
	square := r3.Norm2(axis)
	if square == 0 {
		return r3.Add(p, r3.Cross(axis, p))
	}
	angle := math.Sqrt(square)
	unit := r3.Scale(1/angle, axis)
	sin, cos := math.Sincos(angle)
	return r3.Add(r3.Add(r3.Scale(cos, p), r3.Scale(sin, r3.Cross(unit, p))), r3.Scale((1-cos)*r3.Dot(unit, p), unit))
}

// bundle gives the residuals of one observation in bundle adjustment: two of its projection, and one of its weight.
// A camera is its rotation, its centre, its focal length, its principal point and two terms of radial distortion.
//
//xlacall:kernel (11),(3),(),(2)->(3) grad nograd=feature name=ba
func bundle(camera, point []float64, weight float64, feature, residuals []float64) {
	seen := rotate(r3.Sub(vector(point), vector(camera[3:])), vector(camera))
	u, v := seen.X/seen.Z, seen.Y/seen.Z
	square := u*u + v*v
	scale := camera[6] * (1 + camera[9]*square + camera[10]*square*square)
	residuals[0] = weight * (scale*u + camera[7] - feature[0])
	residuals[1] = weight * (scale*v + camera[8] - feature[1])
	residuals[2] = 1 - weight*weight
}
