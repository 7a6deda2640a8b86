// Command random compares the two forms of the functions in functions.go, which the test writes. Its arguments
// name those whose indices must run in order.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

type testCase struct {
	name string
	// single says that the function is launched once, and loops by itself.
	single   bool
	plain    func(i int, a, ya []float32, b, yb []float64, k, yk []int32, u, yu []uint64, s float32, w int)
	compiled func(n int, a, ya []float32, b, yb []float64, k, yk []int32, u, yu []uint64, s float32, w int) error
}

type data struct {
	a, ya []float32
	b, yb []float64
	k, yk []int32
	u, yu []uint64
}

var (
	wildFloats = []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1e-40, 5e-324, 1 << 31, -1 << 31, 1 << 63, 1 << 64, 3e38, -1e300, 0.5, -2.5, 1e7}
	wildInts   = []int32{-1, math.MinInt32, math.MaxInt32, 1 << 20}
)

// newData makes slices that are long enough for most functions. The trial decides how wild they are, and
// whether they share memory.
func newData(trial, w int) data {
	r := rand.New(rand.NewPCG(uint64(trial), uint64(w)))
	length := 3*w + 300
	if trial == 7 {
		length = w + 8
	}
	wild := func(from int) bool { return trial >= from && r.IntN(1+w/(1+trial%2*20)) == 0 }
	float := func() float64 {
		if wild(2) {
			return wildFloats[r.IntN(len(wildFloats))]
		}
		return math.Round(r.NormFloat64()*300) / 100
	}
	integer := func() int32 {
		if wild(6) {
			return wildInts[r.IntN(len(wildInts))]
		}
		return r.Int32N(int32(length - 2))
	}
	narrow := func() float32 { return float32(float()) }
	d := data{fill(length, narrow), fill(length, narrow), fill(length, float), fill(length, float),
		fill(length, integer), fill(length, integer), fill(length, r.Uint64), fill(length, r.Uint64)}
	switch trial {
	case 4:
		d.ya, d.yb, d.yu = d.a, d.b, d.u
	case 5:
		d.ya, d.b, d.yu = d.a[3:], d.yb[1:], d.u[20:]
	}
	return d
}

func fill[T any](n int, next func() T) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = next()
	}
	return x
}

func differ[T number](name string, want, got []T) string {
	for i, x := range want {
		if y := got[i]; (x == x || y == y) && (x != y || math.Signbit(float64(x)) != math.Signbit(float64(y))) {
			return fmt.Sprintf("%s[%d] is %v, and in Go %v. ", name, i, y, x)
		}
	}
	return ""
}

func (d data) differ(got data) string {
	return differ("ya", d.ya, got.ya) + differ("yb", d.yb, got.yb) + differ("yk", d.yk, got.yk) + differ("yu", d.yu, got.yu)
}

// runPlain returns the place and the words of a panic, if there is one.
func runPlain(c testCase, n, w int, d data, backwards bool) (place, words string) {
	defer func() {
		if r := recover(); r != nil {
			words = strings.TrimPrefix(strings.TrimPrefix(fmt.Sprint(r), "runtime error: "), "invalid memory address or ")
			for skip := 1; place == ""; skip++ {
				if _, file, line, _ := runtime.Caller(skip); !strings.Contains(file, "runtime/") {
					place = fmt.Sprintf(" %s:%d: ", filepath.Base(file), line)
				}
			}
		}
	}()
	for i := range n {
		if backwards {
			i = n - 1 - i
		}
		c.plain(i, d.a, d.ya, d.b, d.yb, d.k, d.yk, d.u, d.yu, 1.25, w)
	}
	return "", ""
}

func compare(c testCase, trial, w int) (faulted bool, difference string) {
	n, want, got := w, newData(trial, w), newData(trial, w)
	if c.single {
		n = 1
	}
	place, words := runPlain(c, n, w, want, false)
	if overlapping := trial == 4 || trial == 5; place == "" && !overlapping && !slices.Contains(os.Args[1:], c.name) {
		other := newData(trial, w)
		runPlain(c, n, w, other, true)
		if difference = want.differ(other); difference != "" {
			return false, "its indices are said to be independent, but in reverse order " + difference
		}
	}
	err := c.compiled(n, got.a, got.ya, got.b, got.yb, got.k, got.yk, got.u, got.yu, 1.25, w)
	if strings.HasPrefix(words, "slice") {
		words, _, _ = strings.Cut(words, "[") // Go has a form for each negative bound.
		// Go leaves open which of a statement's faults comes first, and its compiler slices before it indexes.
		if err != nil && strings.Contains(err.Error(), "index out of range") {
			words = ""
		}
	}
	switch {
	case err == nil && place == "":
		return false, want.differ(got)
	case err == nil || place == "" || !strings.Contains(err.Error(), place) || !strings.Contains(err.Error(), words):
		return true, fmt.Sprintf("the error is %v, and in Go%s%s", err, place, words)
	}
	return true, ""
}

func main() {
	runs, faults, failures := 0, 0, 0
cases:
	for _, c := range cases {
		for _, w := range []int{3, 37, 300, 1100} {
			for trial := range 8 {
				faulted, difference := compare(c, trial, w)
				if difference != "" {
					fmt.Printf("%s, trial %d of size %d: %s\n", c.name, trial, w, difference)
					failures++
					continue cases
				}
				if runs++; faulted {
					faults++
				}
			}
		}
	}
	fmt.Printf("%d runs agree, of which %d end in an error\n", runs, faults)
	if failures > 0 || faults == 0 || faults > runs*3/4 {
		os.Exit(1)
	}
}
