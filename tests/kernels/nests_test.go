package kernels

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// randomNests writes kernels of nested loops, most of which are independent or only just not.
func randomNests(seed uint64, count int) string {
	g := &grammar{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.line("package main\n\nvar nests = map[string]nest{")
	for n := range count {
		g.line("\"nest%d\": {nest%[1]d, %[2]v},", n, backwards(n))
	}
	g.line("}")
	for n := range count {
		g.line("//xlacall:kernel (h,w)->(h,w)\nfunc nest%d(x, y []float64, h, w, k int) {", n)
		g.nest()
		g.line("}")
	}
	return g.text.String()
}

func backwards(nest int) bool { return nest%3 != 0 }

func (g *grammar) nest() {
	reduces, steps := g.chance(3), g.chance(4)
	g.line("u, v := x, y\n_, _ = u, v")
	if steps {
		g.line("u, v = make([]float64, h*w), make([]float64, h*w)\ncopy(u, x)\n%s\nfor range 3 {", g.pick("", "", "", "if k > 1 { v = u }"))
	}
	if reduces {
		g.line("total, peak, count := 0.0, 0.0, 0")
	}
	rows := g.pick("i := range h", "i := 1; i < h-1; i++", "i := 1; i < h-1; i++", "i := h - 2; i > 0; i--", "i := 1; i < h-1; i += 2", "i := range k")
	columns := g.pick("j := range w", "j := 1; j < w-1; j++", "j := 1; j < w-1; j++", "j := range min(w, i)", "j := range w / 2", "j := range w + k")
	if g.chance(4) && !strings.Contains(columns, "min") {
		rows, columns = columns, rows
	}
	usual := g.pick("i*w+j", "i*w+j", "i*w+j", "j*h+i", "i*(w-1)+j", "(h-1-i)*w+j", "i*(w/2)+j", "i*k+j")
	index := func(oneIn int) string {
		if g.chance(oneIn) {
			return usual + g.pick("-1", "+1", "-w", "+w", "+k", "-w+1", "-j", "-i")
		}
		return usual
	}
	g.line("for %s {\nown := 1.0\n%s", rows, g.pick("tmp := make([]float64, w)", "var tmp [64]float64", "var tmp [64]float64"))
	g.line("for %s {", columns)
	for range 1 + g.IntN(2) {
		value := fmt.Sprintf("%s[%s]*0.5 + %s", g.pick("u", "u", "u", "v"), index(2), g.pick("own", "1", "tmp[k]"))
		g.line(g.pick("v[%[1]s] = %[2]s", "v[%[1]s] += %[2]s", "if u[0] > 0.2 { v[%[1]s] = %[2]s }", "v[%[1]s:][0] = %[2]s", "v[%[1]s] += own\nown += %[2]s",
			"tmp[k] += %[2]s\nv[%[1]s] = tmp[k]"), index(8), value)
	}
	if reduces {
		g.line(g.pick("if z := u[%s]; z > peak { peak = z }", "if u[%s] > 0.5 { count++ }", "peak = max(peak, u[%s])", "total += u[%s]"), usual)
	}
	g.line("}\n_, _ = own, tmp")
	if reduces {
		g.line("%s\n}\nv[0] += total + peak + float64(count)", g.pick("total += own", "total -= own", ""))
	} else {
		g.line("}")
	}
	if steps {
		g.line("u, v = v, u\n}\ncopy(y, u)")
	}
}

// splitEverything makes each marked loop seem large. Most kernels also run theirs backwards, which shows at once if
// the iterations depend on each other.
func splitEverything(pass string, p *ir.Program) error {
	if pass != "spread" {
		return nil
	}
	for n, e := range p.Entries {
		e.Loop.Body = ir.Rewrite(e.Loop.Body, func(s ir.Stmt) []ir.Stmt {
			block, _ := s.(*ir.Block)
			if block == nil || block.Spread == nil {
				return []ir.Stmt{s}
			}
			spread := block.Spread
			spread.Work = ir.New(ir.Mul, spread.Work, ir.Float(ir.F32, 1e8))
			loop, ok := block.Body[len(block.Body)-1].(*ir.For)
			if !ok || !backwards(n) {
				return []ir.Stmt{s}
			}
			// A loop over slices that overlap has no work, and keeps its order.
			ends, apart, turn := &ir.Var{Name: "ends", T: ir.I64}, &ir.Var{Name: "apart", T: ir.Bool}, &ir.Var{Name: "turn", T: ir.I64}
			loop.Body = slices.Insert(loop.Body, 0, ir.Let(loop.Var, ir.New(ir.Select, apart, ir.New(ir.Sub, ends, turn), turn)))
			loop.Var, loop.Distance = turn, nil
			return []ir.Stmt{
				ir.Let(ends, ir.New(ir.Sub, ir.New(ir.Add, spread.From, spread.To), ir.Index(1))),
				ir.Let(apart, ir.New(ir.Gt, spread.Work, ir.Float(ir.F32, 0))), s,
			}
		})
	}
	return p.Verify()
}

// nestsModule returns a module with the random kernels, and a test that compares each with its Go function.
func nestsModule(t *testing.T) (m module, report string) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the compiled code gives the bits of Go on amd64")
	}
	m = newModule(t, map[string]string{"nests.go": randomNests(*seed, 3**functions)})
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/nests")))
	out, err := compiler.Generate(t.Context(), m.dir, splitEverything)
	require.NoError(t, err)
	require.NoError(t, out.Write(m.dir))
	return m, strings.Join(out.Report, "\n")
}

func TestRandomNestsGiveWhatGoGivesOnAllCores(t *testing.T) {
	m, report := nestsModule(t)
	shared, kept := strings.Count(report, "runs on all cores"), strings.Count(report, "stays on one core")
	t.Logf("%d loops run on all cores, and %d do not\n%s", shared, kept, m.run([]string{"GOMAXPROCS=4"}, "go", "test", "-vet=off", "-v", "."))
	assert.Greater(t, min(shared, kept), *functions/3)
}
