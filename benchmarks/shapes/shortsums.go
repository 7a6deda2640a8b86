package shapes

import "math"

// nearest returns the index of the centre that is closest to the point.
//
//xlacall:kernel (d),(k,d)->() fast
func nearest(point, centres []float32, k, d int) int32 {
	best, least := 0, float32(math.Inf(1))
	for c := range k {
		var distance float32
		for i, v := range point {
			gap := v - centres[c*d+i]
			distance += gap * gap
		}
		if distance < least {
			best, least = c, distance
		}
	}
	return int32(best)
}

//xlacall:kernel (m,k),(k,n)->(m,n) fast
func product(a, b, c []float32, m, k, n int) {
	for i := range m {
		for j := range n {
			var sum float32
			for p := range k {
				sum += a[i*k+p] * b[p*n+j]
			}
			c[i*n+j] = sum
		}
	}
}
