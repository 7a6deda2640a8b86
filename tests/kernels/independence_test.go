package kernels

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Each line has the verdict on the loop whose variable is i, the kernel's options, and its body.
const judgedLoops = `
independent { for i := 1; i < h-1; i++ { for j := 1; j < w-1; j++ { y[i*w+j] = x[(i-1)*w+j] + x[i*w+j+1] } } }
independent { for i := range h { y[i*w], y[i*w+w-1] = 1, 2 } }
independent { for i := range h { row := y[i*w : (i+1)*w]; for j := range row { row[j] += x[j] } } }
independent { for i := range h { copy(y[i*w:], x[:w]) } }
independent { for i := range h { for j := range w / 2 { y[i*(w/2)+j] = 1 } } }
independent { for i := range w { for r := 1; r < h; r++ { y[r*w+i] += y[(r-1)*w+i] } } }
independent { for r := 1; r < h; r++ { for i := range w { y[r*w+i] += y[(r-1)*w+i] } } }
independent { for i := range w { for r := range h { y[r*(w+1)+i] = 1 } } }
independent { for i := range h { for j := range w { y[j*h+i] = x[i*w+j] } } }
independent { for i := range k { for j := i * 64; j < min(i*64+64, w); j++ { y[j] = 1 } } }
independent { for i := range h { var own [64]float32; own[k] = x[i]; y[i] = own[w] } }
independent { for i := range h { a, b := make([]float32, w), make([]float32, w); for range k { b[0] = a[1]; a, b = b, a }; y[i] = a[0] } }
independent { for i := range h { y[i] = depth(k) } }
independent { for i := range h { y[i] = total(x[i:]) } }
independent { for i := range h { if x[i] < 0 { continue }; y[i] = 1 } }
requires { u, v := make([]float32, w), make([]float32, w); for step := 0; step < k; step++ { for i := 1; i < w; i++ { v[i] = u[i-1] }; u, v = v, u }; copy(y, u) }
requires { s := x; if k > 0 { s = y }; for i := range w { y[i] = s[i+1] } }
iteration { var s float32; for i := range w { s += x[i] }; y[0] = s }
iteration { var s float32; for i := range w { if x[i] > 0 { s -= x[i] } else { s += 1 } }; y[0] = s }
iteration { s := x[0]; for i := range w { s *= x[i] }; y[0] = s }
range { s := x[0]; for i := range h { for j := range w { if v := x[i*w+j]; v > s { s = v } } }; y[0] = s }
any { s := x[0]; for i := range h { for j := range w { s = max(s, x[i*w+j]) } }; y[0] = s }
any { n := 0; for i := range h { for j := range w { if x[i*w+j] > 0 { n++ } } }; y[0] = float32(n) }
any fast { var s float32; for i := range h { for j := range i { s += x[i] * x[j] } }; y[0] = s }
more { var s float32; for i := range h { for j := range i { s += x[j] } }; y[0] = s }
more { var s float32; for i := range w { s = s + x[i] + 1 }; y[0] = s }
passes { var s float32; for i := range w { s += x[i]; y[i] = s } }
passes { var s float32; for i := range w { s = x[i] - s }; y[0] = s }
passes { n := 0; for i := range w { if x[i] > 0 { y[n] = 1; n++ } } }
passes { s := x[0]; for i := range w { if x[i] > s { s = x[i] }; if x[i+1] >= s { s = x[i+1] } }; y[0] = s }
early { for i := range w { if x[i] < 0 { break }; y[i] = 1 } }
several { for i := 1; i < h; i++ { for j := range w { y[i*w+j] = y[(i-1)*w+j] } } }
several { for i := range h { for j := range k { y[i*w+j] = 1 } } }
several { for i := range k { for r := range h { y[r*w+i] = 1 } } }
several { for i := range w + 1 { for r := range h { y[r*w+i] = 1 } } }
several { for i := range w { for r := 1; r < h; r++ { y[r*w+i] = y[(r-1)*w+i+1] } } }
several { for i := range h { y[i*k] = 1 } }
several { for i := range h { y[i] = y[i+k] } }
several { for i := range h { y[int(x[i])] = 1 } }
several { for i := range h { y[i] = total(y) } }
several { for i := range h { fill(y[i*w:]) } }
several { own := make([]float32, w); for i := range h { own[k] += x[i]; y[i] = own[0] } }
anywhere { rows := make([][]float32, h); for r := range rows { rows[r] = y }; for i := range h { rows[i][i] = 1 } }
overlap { rows := make([][]float32, h); for r := range rows { rows[r] = y }; for i := range h { y[i] = rows[i][0] } }`

const judgedHelpers = `package user
func depth(n int) float32 { if n <= 0 { return 0 }; return 1 + depth(n-1)*depth(n-2) }
func total(x []float32) float32 { if len(x) < 2 { return x[0] }; return total(x[:len(x)/2]) + total(x[len(x)/2:]) }
func fill(x []float32) { if len(x) > 0 { fill(x[1:]); x[0] = 1 } }
`

func TestWhichLoopsAreIndependent(t *testing.T) {
	lines, code := strings.Split(strings.TrimSpace(judgedLoops), "\n"), judgedHelpers
	for i, line := range lines {
		_, rest, _ := strings.Cut(line, " ")
		options, body, _ := strings.Cut(rest, "{")
		code += fmt.Sprintf("//xlacall:kernel (h,w)->(h,w) %s\nfunc f%d(x, y []float32, h, w, k int) {%s\n", options, i, body)
	}
	dir := newModule(t, map[string]string{"k.go": code}).dir
	judged := 0
	_, err := compiler.Generate(t.Context(), dir, func(pass string, p *ir.Program) error {
		if pass != "place" {
			return nil
		}
		judged = 0
		for i, e := range p.Entries {
			ir.Contains(e.Body, func(loop *ir.For) bool {
				if loop.Var.Name != "i" {
					return false
				}
				judged++
				want, _, _ := strings.Cut(lines[i], " ")
				assert.Contains(t, strings.Fields(verdictWords(depend.InEntry(e).Loop(loop))), want, lines[i])
				return true
			})
		}
		return nil
	})
	require.NoError(t, err)
	assert.Equal(t, len(lines), judged)
}

func verdictWords(v depend.Verdict) string {
	switch {
	case v.Obstacle != "":
		return strings.ReplaceAll(v.Obstacle, "iteration", "")
	case v.Independent():
		return "independent"
	case v.Requires != ir.True:
		return "requires"
	}
	return map[depend.Freedom]string{depend.ByIteration: "iteration", depend.ByRange: "range", depend.AnyOrder: "any"}[v.Reductions[0].Freedom]
}
