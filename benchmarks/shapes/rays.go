package shapes

import "github.com/xlacall/xlacall/xlaffi/kernel"

type vec struct{ x, y, z float32 }

func (a vec) minus(b vec) vec     { return vec{a.x - b.x, a.y - b.y, a.z - b.z} }
func (a vec) times(s float32) vec { return vec{s * a.x, s * a.y, s * a.z} }
func (a vec) dot(b vec) float32   { return a.x*b.x + a.y*b.y + a.z*b.z }

type sphere struct {
	centre vec
	radius float32
}

func sphereAt(scene []float32, i int) sphere {
	return sphere{vec{scene[4*i], scene[4*i+1], scene[4*i+2]}, scene[4*i+3]}
}

// hit returns how far along a unit direction a ray enters the sphere.
func (s sphere) hit(origin, direction vec) (float32, bool) {
	offset := s.centre.minus(origin)
	middle := offset.dot(direction)
	square := middle*middle - offset.dot(offset) + s.radius*s.radius
	if square < 0 {
		return 0, false
	}
	distance := middle - kernel.Sqrt(square)
	return distance, distance > 0
}

// trace returns the brightness that a ray from the origin sees among spheres that shade each other.
//
//xlacall:kernel (3),(m,4)->()
func trace(ray, scene []float32, m int) float32 {
	const ambient = 0.1
	direction, sun := vec{ray[0], ray[1], ray[2]}, vec{0.48, 0.64, -0.6}
	seen, least := -1, float32(0)
	for i := range m {
		if distance, ok := sphereAt(scene, i).hit(vec{}, direction); ok && (seen < 0 || distance < least) {
			seen, least = i, distance
		}
	}
	if seen < 0 {
		return 0
	}
	point, ball := direction.times(least), sphereAt(scene, seen)
	light := point.minus(ball.centre).dot(sun) / ball.radius
	if light <= 0 {
		return ambient
	}
	for i := range m {
		if _, blocked := sphereAt(scene, i).hit(point, sun); blocked && i != seen {
			return ambient
		}
	}
	return ambient + light
}
