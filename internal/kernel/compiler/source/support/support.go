// Package support is what the generator compiles in the place of Go's run time and of reflection.
// A panic here hands the member to the Go function.
package support

import (
	"math"
	"sort"
	"unicode/utf8"
)

// Grow returns a copy of s that has room for n elements.
func Grow[E any](s []E, n int) []E {
	longer := make([]E, len(s), max(n, 2*cap(s)))
	copy(longer, s)
	return longer
}

// Quotient divides as Go does: by Smith's method of 1962, with the infinities of annex G of C99.
func Quotient(top, bottom complex128) complex128 {
	a, b, c, d := real(top), imag(top), real(bottom), imag(bottom)
	var x, y float64
	if math.Abs(c) >= math.Abs(d) {
		ratio := d / c
		scale := c + ratio*d
		x, y = (a+b*ratio)/scale, (b-a*ratio)/scale
	} else {
		ratio := c / d
		scale := d + ratio*c
		x, y = (a*ratio+b)/scale, (b*ratio-a)/scale
	}
	if rare(math.IsNaN(x) && math.IsNaN(y)) {
		return rescue(a, b, c, d, complex(x, y))
	}
	return complex(x, y)
}

func rare(condition bool) bool { return condition }

// rescue gives the quotients of zeros and infinities a value, where they have one.
func rescue(a, b, c, d float64, otherwise complex128) complex128 {
	infinite := func(x, y float64) bool { return math.IsInf(x, 0) || math.IsInf(y, 0) }
	finite := func(x, y float64) bool { return x-x == 0 && y-y == 0 } // NaN for all else.
	direction := func(x float64) float64 {
		if math.IsInf(x, 0) {
			return math.Copysign(1, x)
		}
		return math.Copysign(0, x)
	}
	size := math.Inf(1)
	switch {
	case c == 0 && d == 0 && (!math.IsNaN(a) || !math.IsNaN(b)):
		return complex(math.Copysign(size, c)*a, math.Copysign(size, c)*b)
	case infinite(a, b) && finite(c, d):
		a, b = direction(a), direction(b)
	case infinite(c, d) && finite(a, b):
		c, d, size = direction(c), direction(d), 0
	default:
		return otherwise
	}
	return complex(size*(a*c+b*d), size*(b*c-a*d))
}

// Compare orders two strings.
func Compare(a, b string) int {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

// Join returns the bytes of a sum of strings, in new memory.
func Join(a, b string) []byte {
	sum := make([]byte, len(a)+len(b))
	copy(sum[copy(sum, a):], b)
	return sum
}

// Encode returns the bytes of an integer that is converted to a string.
func Encode(r uint64) []byte {
	return utf8.AppendRune(make([]byte, 0, utf8.UTFMax), rune(min(r, utf8.MaxRune+1)))
}

// Decode returns the rune that starts at a byte, and where the next does.
func Decode(s string, at int) (r rune, next int) {
	r, size := utf8.DecodeRuneInString(s[at:])
	return r, at + size
}

// Is stands for errors.Is. Compiled code does not know what an error wraps.
func Is(err, target error) bool {
	if same := err == target; same || err == nil || target == nil { //nolint:errorlint // This is errors.Is.
		return same
	}
	panic("errors.Is")
}

type sorter[E any] struct {
	x    []E
	less func(i, j int) bool
}

func (s sorter[E]) Len() int           { return len(s.x) }
func (s sorter[E]) Less(i, j int) bool { return s.less(i, j) }
func (s sorter[E]) Swap(i, j int)      { s.x[i], s.x[j] = s.x[j], s.x[i] }

// Slice stands for sort.Slice, which takes the same steps as sort.Sort.
func Slice[E any](x []E, less func(i, j int) bool) { sort.Sort(sorter[E]{x, less}) }

// SliceStable stands for sort.SliceStable.
func SliceStable[E any](x []E, less func(i, j int) bool) { sort.Stable(sorter[E]{x, less}) }

// SliceIsSorted stands for sort.SliceIsSorted.
func SliceIsSorted[E any](x []E, less func(i, j int) bool) bool {
	return sort.IsSorted(sorter[E]{x, less})
}
