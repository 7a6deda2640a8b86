package calls

import (
	"fmt"
	"math"
)

// Kernels whose loops the cores share if a member is large.

//xlacall:kernel (h,w)->(h,w)
func blur(x, y []float32, h, w int) {
	for i := 1; i < h-1; i++ {
		for j := 1; j < w-1; j++ {
			y[i*w+j] = (x[(i-1)*w+j] + x[(i+1)*w+j] + x[i*w+j-1] + x[i*w+j+1]) / 4
		}
	}
}

// diffuse has two loops in a serial one, and slices that change places.
//
//xlacall:kernel (h,w)->(h,w)
func diffuse(x, y []float32, h, w, steps int) {
	u, v := make([]float32, h*w), make([]float32, h*w)
	copy(u, x)
	for range steps {
		for i := 1; i < h-1; i++ {
			row := v[i*w : (i+1)*w]
			for j := 1; j < w-1; j++ {
				row[j] = (u[(i-1)*w+j] + u[(i+1)*w+j] + u[i*w+j-1] + u[i*w+j+1]) / 4
			}
		}
		for i := range v {
			v[i] *= 0.99
		}
		u, v = v, u
	}
	copy(y, u)
}

// smear reads what it has written if inPlace is set, which only the running code can tell.
//
//xlacall:kernel (n)->(n)
func smear(x, y []float64, inPlace bool) {
	copy(y, x)
	from := x
	if inPlace {
		from = y
	}
	for i := 1; i < len(y); i++ {
		y[i] = math.Sqrt(math.Sqrt(from[i-1]+1)/3+1) / 7
	}
}

//xlacall:kernel (h,w)->(h,w)
func sumDown(x, y []float64, h, w int) {
	copy(y, x)
	for j := range w {
		for i := 1; i < h; i++ {
			y[i*w+j] += y[(i-1)*w+j] / 2
		}
	}
}

// potential adds one number for each body, so its bits are Go's.
//
//xlacall:kernel (n,3)->()
func potential(p [][3]float32) (total float32) {
	for i, a := range p {
		var own float32
		for _, b := range p[:i] {
			own += 1 / float32(math.Sqrt(float64((a[0]-b[0])*(a[0]-b[0])+(a[1]-b[1])*(a[1]-b[1])+(a[2]-b[2])*(a[2]-b[2]))))
		}
		total -= own
	}
	return total
}

//xlacall:kernel (n,3)->() fast
func fastPotential(p [][3]float32) (total float32) {
	for i, a := range p {
		for _, b := range p[:i] {
			total -= 1 / float32(math.Sqrt(float64((a[0]-b[0])*(a[0]-b[0])+(a[1]-b[1])*(a[1]-b[1])+(a[2]-b[2])*(a[2]-b[2]))))
		}
	}
	return total
}

// survey has reductions of each kind that is exact by ranges.
//
//xlacall:kernel (n)->(),(),(),()
func survey(x []float32) (negatives int64, hash uint32, least, peak float32) {
	least, peak = x[0], x[0]
	for i, v := range x {
		if v < 0 {
			negatives++
		}
		hash ^= math.Float32bits(v) * uint32(i)
		least = min(least, v)
		if v > peak {
			peak = v
		}
	}
	return negatives, hash, least, peak
}

//xlacall:kernel (h,w),(n)->(h,w)
func recolor(image, palette, y []int32, h, w int) error {
	for i := range h {
		for j := range w {
			if image[i*w+j] < 0 {
				return fmt.Errorf("row %d has no color", i)
			}
			y[i*w+j] = palette[image[i*w+j]]
		}
	}
	return nil
}

func halves(x []float64) float64 {
	if len(x) == 1 {
		return x[0]
	}
	return halves(x[:len(x)/2]) + halves(x[len(x)/2:])
}

// rowTotals allocates and recurses in each iteration.
//
//xlacall:kernel (h,w)->(h)
func rowTotals(x, y []float64, h, w int) {
	for i := range h {
		squares := make([]float64, w)
		for j := range squares {
			squares[j] += x[i*w+j] * x[i*w+j]
		}
		y[i] = halves(squares)
	}
}

// orbits takes as long as its attribute says.
//
//xlacall:kernel (n)->(n)
func orbits(x, y []float64, steps int) {
	for i, v := range x {
		for range steps {
			v = 3.7 * v * (1 - v)
		}
		y[i] = v
	}
}
