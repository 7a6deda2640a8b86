package kernels

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/tests/testenv"
)

func (m module) sizeOfC(code string) int {
	m.write("k.go", "package user\n"+code)
	return len(m.generate(".").Files["kernels_gen.c"])
}

// chain returns functions f0 to fN. In body, @ is the one before.
func chain(n int, body string) string {
	code := "func f0(p *[3]float64) { p[0], p[1], p[2] = p[1]*p[2], p[0]+1, p[0]-p[1] }\n"
	for i := range n {
		code += fmt.Sprintf("func f%d(p *[3]float64) { %s }\n", i+1, strings.ReplaceAll(body, "@", fmt.Sprint("f", i)))
	}
	return code + fmt.Sprintf("//xlacall:kernel (3)->(3)\nfunc k(x [3]float64) [3]float64 { f%d(&x); return x }\n", n)
}

func TestTheOutputGrowsNoFasterThanTheSource(t *testing.T) {
	m := newModule(t, nil)
	for name, source := range map[string]func(n int) string{
		"calls that double":        func(n int) string { return chain(n, "@(p); @(p)") },
		"short loops around calls": func(n int) string { return chain(n, "for range 8 { @(p) }") },
		"closures that double":     func(n int) string { return chain(n, "g := func() { @(p) }; g(); g()") },
		"nested short loops": func(n int) string {
			return "//xlacall:kernel ()->()\nfunc k(x float32) float32 {" + strings.Repeat("for range 4 { x = x*x + 1;", n) + strings.Repeat("}", n) + "; return x }"
		},
		"minima that share their operands": func(n int) string {
			return "//xlacall:launch\nfunc k(i int, x, y []uint8) { a, b := int(x[i]), int(y[i]);" + strings.Repeat("a, b = min(a, b)+1, max(a, b)-1;", 4*n) + "y[i] = uint8(a) }"
		},
	} {
		// Each step of the source at least doubles the work, and may add one function that has spent its budget.
		const steps, bytesPerStep = 24, 25_000
		assert.Less(t, m.sizeOfC(source(steps)), steps*bytesPerStep, name)
	}
}

func TestTheOutputDoesNotGrowWithAnArray(t *testing.T) {
	const swap = `//xlacall:kernel (n)->(n)
func k(x, y []float32, steps int) {
	var a, b [%d]float32
	copy(a[:], x)
	for range steps { if a != b { a, b = b, a } }
	copy(y, a[:])
}`
	m := newModule(t, nil)
	assert.InDelta(t, m.sizeOfC(fmt.Sprintf(swap, 100)), m.sizeOfC(fmt.Sprintf(swap, 4096)), 100)
}

func TestASmallKernelHasASmallOutput(t *testing.T) {
	example, err := os.ReadFile(filepath.Join(testenv.Root(t), "examples", "kernel", "kernel.go"))
	require.NoError(t, err)
	source := strings.NewReplacer(" grad ", " ", "package main", "package user").Replace(string(example))
	out, err := compiler.Generate(t.Context(), newModule(t, map[string]string{"kernel.go": source}).dir)
	require.NoError(t, err)
	lines := 0
	for _, text := range out.Files {
		lines += bytes.Count(text, []byte("\n"))
	}
	assert.Less(t, lines, 900, "it runs in vectors along a row, in vectors across rows, and in parts")
	assert.Regexp(t, `#line \d+ "kernel.go"`, string(out.Files["kernels_gen.c"]))
	assert.NotContains(t, string(out.Files["kernels_gen.c"]), "xk_atomic")
}

func TestTheHeaderNamesTheModulesWhoseCodeItHolds(t *testing.T) {
	out := newModule(t, map[string]string{"k.go": `package user
import ("math"; "gonum.org/v1/gonum/spatial/r3")
//xlacall:kernel (3)->()
func f(v r3.Vec) float64 { return math.Gamma(r3.Norm2(v)) }`}).generate(".")
	for _, name := range []string{"kernels_gen.c", "kernels_gen.cu"} {
		assert.Regexp(t, `^.*\n// It holds translated code of: Go's standard library, gonum.org/v1/gonum v\d`, string(out.Files[name]))
	}
}

func TestTheReportHasTheAuthorsNames(t *testing.T) {
	out := newModule(t, map[string]string{"k.go": `package user
type sums struct{ total float32 }
func (s *sums) add(v float32) { s.total += v }
//xlacall:kernel (n)->()
func größe(x []float32) float32 {
	var s sums
	for _, v := range x { s.add(v) }
	return s.total
}`}).generate(".")
	assert.Contains(t, out.Report, "k.go:7: größe: this loop is not vectorized: it adds to s.total in the written order; the option fast allows any order")
}
