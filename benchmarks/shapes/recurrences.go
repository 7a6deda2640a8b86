package shapes

// smooth is an exponential moving average.
//
//xlacall:kernel (n)->(n)
func smooth(x, y []float32) {
	var level float32
	for i, v := range x {
		level += 0.1 * (v - level)
		y[i] = level
	}
}

func lorenzSlope(p [3]float64) [3]float64 {
	return [3]float64{10 * (p[1] - p[0]), p[0]*(28-p[2]) - p[1], p[0]*p[1] - 8.0/3*p[2]}
}

func along(p, slope [3]float64, dt float64) [3]float64 {
	for i := range p {
		p[i] += dt * slope[i]
	}
	return p
}

// lorenz follows Lorenz's system by the classical Runge-Kutta method.
//
//xlacall:kernel (3)->(3)
func lorenz(start, end []float64, dt float64, steps int) {
	p := [3]float64(start)
	for range steps {
		a := lorenzSlope(p)
		b := lorenzSlope(along(p, a, dt/2))
		c := lorenzSlope(along(p, b, dt/2))
		d := lorenzSlope(along(p, c, dt))
		for i := range p {
			p[i] += dt / 6 * (a[i] + 2*b[i] + 2*c[i] + d[i])
		}
	}
	copy(end, p[:])
}

func lorenzRates(x, y, z float64) (dx, dy, dz float64) {
	return 10 * (y - x), x*(28-z) - y, x*y - 8.0/3*z
}

// lorenzUnrolled is lorenz with its short loops written out, which should cost nothing.
//
//xlacall:kernel (3)->(3) name=lorenz_unrolled
func lorenzUnrolled(start, end []float64, dt float64, steps int) {
	copy(end, start)
	for range steps {
		ax, ay, az := lorenzRates(end[0], end[1], end[2])
		bx, by, bz := lorenzRates(end[0]+dt/2*ax, end[1]+dt/2*ay, end[2]+dt/2*az)
		cx, cy, cz := lorenzRates(end[0]+dt/2*bx, end[1]+dt/2*by, end[2]+dt/2*bz)
		dx, dy, dz := lorenzRates(end[0]+dt*cx, end[1]+dt*cy, end[2]+dt*cz)
		end[0] += dt / 6 * (ax + 2*bx + 2*cx + dx)
		end[1] += dt / 6 * (ay + 2*by + 2*cy + dy)
		end[2] += dt / 6 * (az + 2*bz + 2*cz + dz)
	}
}
