package zoo

// This file has the corners of the language that the random functions do not reach.

type level int32

const (
	low level = iota + 1
	high
)

type grid struct {
	cells []int32
	width int
}

func (g grid) row(i int) []int32 { return g.cells[i*g.width : (i+1)*g.width : (i+1)*g.width] }

type labeled struct {
	grid
	marks [2]struct {
		level
		seen bool
	}
}

func longer[S ~[]E, E any](a, b S) S {
	if len(a) > len(b) {
		return a
	}
	return b
}

func split(x int32) (half, rest int32) {
	if half = x / 2; x%2 == 0 {
		return
	}
	return half, 1
}

func add(x, y int32) int32 { return x + y }

func next(counter []int32) int32 {
	counter[0]++
	return counter[0]
}

// The result is never -0.
//
//xlacall:kernel ()->()
func thereAndBack(x float32) float32 { return float32(int32(x)) }

// A C compiler is tempted to fuse these products.
//
//xlacall:kernel (n),(n)->(n)
func complexProducts(x, y, z []float64) {
	a, b := complex(x[0], x[1]), complex(y[0], y[1])
	for i := range len(z) / 2 {
		p := complex(x[2*i], x[2*i+1]) * complex(y[2*i], y[2*i+1])
		z[2*i], z[2*i+1] = real(p), imag(p)
	}
	z[0], z[1] = real(a*b), imag(a*b)
}

//xlacall:kernel (n)->(12)
func corners(x, y []int32) {
	g := labeled{grid: grid{x, 3}}
	g.marks[x[0]&1].level = high
	before := g.marks
	g.marks[x[1]&1].seen = x[2] > 4
	y[0] = g.row(1)[2] + int32(cap(grid.row(g.grid, 0))) + int32(g.marks[1].level)
	switch g.marks {
	case before:
		y[1] = int32(low)
	default:
		y[1] = int32(high)
	}

	var front, back [8]int32
	from, to := front[:], back[:]
	copy(from, x)
	for range x[3] {
		for i := range to {
			to[i] = from[i] + from[(i+1)%8]
		}
		from, to = to, from
	}
	y[2] = from[x[4]&7]

	var table [3][4]int32
	table[x[0]%3] = [4]int32(x)
	table[0], table[2] = table[2], table[0]
	y[3] = table[x[1]%3][x[2]&3]

	y[4] = longer(x[:x[5]%6], []int32{7, 2: 9})[2] + add(split(x[0]))
	y[5] = 0
	y[6] = next(y[5:])*10 + next(y[5:])

	var last int
	var weight, sum int32
	weights := [...]int32{1, 2, 3, 19: 4}
	for last, weight = range weights {
		sum += weight * x[last%6]
	}
	y[7] = sum + int32(last)

	var rest []int32
	for rest = x; len(rest) > 0 && rest[0] != 3; rest = rest[1:] {
		sum--
	}
	y[8] = sum + int32(len(rest))

	y[9] = 0
	for i := uint8(250); i != uint8(x[0]); i++ {
		y[9]++
	}
	i := 10 //nolint:ineffassign // The next line indexes with it.
	i, y[i] = 11, 5
	type local struct{ a, _ int32 }
	if y[i] = 0; (local{a: x[0]}) == (local{a: x[1]}) {
		y[i] = 1 << x[2] >> 1
	}
}
