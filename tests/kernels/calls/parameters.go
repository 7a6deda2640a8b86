package calls

import "gonum.org/v1/gonum/spatial/r3"

//xlacall:kernel (),()->()
func twice[T float32 | complex64 | complex128](x, y T) T { return x + x - y }

//xlacall:kernel (n)->(n),()
func conjugate(x, y []complex128) (sum complex128) {
	for i, v := range x {
		y[i] = complex(real(v), -imag(v))
		sum += v
	}
	return sum
}

//xlacall:kernel (3),(3)->(3)
func cross(a, b r3.Vec) r3.Vec { return r3.Cross(a, b) }

//xlacall:kernel (2,2),(n,2)->(n,2),(2,2)
func transform[T float32 | int32](m [2][2]T, points, moved [][2]T) [2][2]T {
	for i, p := range points {
		moved[i] = [2]T{m[0][0]*p[0] + m[0][1]*p[1], m[1][0]*p[0] + m[1][1]*p[1]}
	}
	return [2][2]T{{m[0][0], m[1][0]}, {m[0][1], m[1][1]}}
}

//xlacall:launch
func project(i int, points []r3.Vec, plane []complex128) {
	plane[i] = complex(points[i].X, points[i].Y)
}
