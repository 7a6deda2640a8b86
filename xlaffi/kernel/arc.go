package kernel

import "math"

// halfPiLost is what rounding π/2 to a T takes from it.
func halfPiLost[T Float]() T {
	return byWidth[T](math.Pi/2-0x1.921fb6p0, math.Pi/2-0x1.921fb54442d18p0)
}

// turned returns angle + quarters·π/2.
func turned[T Float](angle, quarters T) T {
	return FMA(quarters, math.Pi/2, FMA(quarters, halfPiLost[T](), angle))
}

// arcsineOrHalfArccosine returns asin(a) if a is at most 1/2, and acos(a)/2 if it is more.
// a must not be negative.
func arcsineOrHalfArccosine[T Float](a T) T {
	s, z := a, a*a
	if a > 0.5 {
		z = (1 - a) * 0.5
		s = Sqrt(z)
	}
	return FMA(s*z, asinTail(z), s)
}

// Asin returns the arcsine of x in radians, or NaN if |x| is above 1.
//
// Its error is at most 2.5 ULP in float32 and 2.5 in float64.
func Asin[T Float](x T) T {
	a := Abs(x)
	y := arcsineOrHalfArccosine(a)
	if a > 0.5 {
		y = turned(-2*y, 1)
	}
	return Copysign(y, x)
}

// Acos returns the arccosine of x in radians, or NaN if |x| is above 1.
//
// Its error is at most 1.5 ULP in float32 and 1.5 in float64.
func Acos[T Float](x T) T {
	size := arcsineOrHalfArccosine(Abs(x))
	angle, quarters := -Copysign(size, x), T(1)
	if Abs(x) > 0.5 {
		angle, quarters = Copysign(size+size, x), 1-Copysign(1, x)
	}
	return turned(angle, quarters)
}

// firstQuadrantAngle returns atan(y/x), for numbers that are not negative, as the arguments of
// turned. It is NaN if both are zero or both are infinite.
func firstQuadrantAngle[T Float](y, x T) (angle, quarters T) {
	if y > x {
		y, x, quarters = -x, y, 1
	}
	t := y / x
	z := t * t
	return FMA(t*z, atanTail(z), t), quarters
}

// Atan returns the arctangent of x in radians.
//
// Its error is at most 1.5 ULP in float32 and 2 in float64.
func Atan[T Float](x T) T {
	angle, quarters := firstQuadrantAngle(Abs(x), 1)
	return Copysign(turned(angle, quarters), x)
}

// Atan2 returns the angle of the point (x, y), from -π to π, with the special cases of [math.Atan2].
//
// Its error is at most 2 ULP in float32 and 2 in float64.
func Atan2[T Float](y, x T) T {
	height, width := Abs(y), Abs(x)
	angle, quarters := firstQuadrantAngle(height, width)
	if height == width {
		angle, quarters = 0, 0.5
	}
	if height+width == 0 {
		quarters = 0
	}
	if Copysign(1, x) < 0 {
		angle, quarters = -angle, 2-quarters
	}
	return Copysign(turned(angle, quarters), y)
}
