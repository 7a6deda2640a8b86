package gradients

import (
	"math"
	"slices"
)

//xlacall:kernel (n)->() fast grad name=lse
func logSumExp(x []float64) float64 {
	most := slices.Max(x)
	var sum float64
	for _, v := range x {
		sum += math.Exp(v - most)
	}
	return most + math.Log(sum)
}

// leastSquares is half the squared error of a polynomial against the sign function, at even steps from -1 to 1.
//
//xlacall:kernel (m)->() fast grad name=llsq
func leastSquares(coefficients []float64, points int) float64 {
	var sum float64
	for i := range points {
		t := -1 + 2*float64(i)/float64(points-1)
		residual, power := math.Copysign(1, t), 1.0
		for _, c := range coefficients {
			residual -= c * power
			power *= t
		}
		sum += residual * residual
	}
	return sum / 2
}
