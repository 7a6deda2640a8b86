//go:build clang

package kernels

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const arithmeticProgram = `package main

import ("fmt"; "math"; "github.com/xlacall/xlacall/xlaffi")

//xlacall:launch
func f(_ int, x []float64) {
	x[0], x[1], x[2], x[3] = (x[0]+0x1p60)-0x1p60, x[1]/3, float64(x[2]*x[2])-(1+0x1p-29), x[3]+0
	if x[4] != x[4] { x[4] = 1 }
}

func main() {
	values := func() []float64 { return []float64{5, 5, 1 + 0x1p-30, math.Copysign(0, -1), math.NaN()} }
	want, got := values(), values()
	f(0, want)
	err := launchF(xlaffi.Call{}, 1, got)
	fmt.Println(fmt.Sprint(want) == fmt.Sprint(got), err)
}
`

// Each option must be refused, when the code is built or when it starts, or else change nothing.
func TestOptionsThatChangeArithmetic(t *testing.T) {
	m := newModule(t, map[string]string{"main.go": arithmeticProgram})
	m.generate(".")
	// Built apart, the C can have any compiler and option, and the Go packages need not be built again for each.
	m.run(nil, "mv", "kernels_gen.c", "..")
	for _, compiler := range []string{"gcc", "clang"} {
		for i, options := range []string{
			"-O3", "-ffast-math", "-funsafe-math-optimizations", "-fassociative-math -fno-signed-zeros -fno-trapping-math",
			"-freciprocal-math", "-fno-signed-zeros", "-ffinite-math-only", "-ffp-contract=fast",
		} {
			object := filepath.Join(t.TempDir(), "kernels.o")
			out, err := m.try(nil, compiler, append(strings.Fields(options), "-O2", "-fPIC", "-c", "-o", object, "../kernels_gen.c")...)
			if err == nil {
				m.write("link.go", "package main\n\n// #cgo LDFLAGS: "+object+" -lm\nimport \"C\"\n")
				out = m.run(nil, "go", "run", ".")
			}
			if out != "true <nil>\n" {
				assert.Positive(t, i, "%s %s: %s", compiler, options, out)
				assert.Contains(t, out, "-funsafe-math-optimizations", "%s %s", compiler, options)
			}
		}
	}
}
