package kernels

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
)

func TestRulesEdgesAndLongLoops(t *testing.T) {
	m := newModule(t, nil)
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/derivatives")))
	m.generate(".")
	assert.Equal(t, "ok\n", m.run(nil, "go", "run", "."))
}

func TestWhatHasNoDerivativeIsRefused(t *testing.T) {
	const kernel = "//xlacall:kernel ()->() grad\nfunc f(x float64) float64 { return g(x) }\n"
	const ruled = kernel + "//xlacall:derivative rule\nfunc g(x float64) float64 { return math.Cbrt(x) }\n"
	for _, c := range []struct{ name, code, want string }{
		{"bits", kernel + "func g(x float64) float64 {\nreturn math.Float64frombits(math.Float64bits(x) >> 1)\n}", "k.go:6: this makes a float from the bits"},
		{"bits as a number", kernel + "func g(x float64) float64 {\nreturn float64(math.Float64bits(x) & 255)\n}", "k.go:6: this makes a float from the bits"},
		{"a rule that compares", ruled + "func rule(x, y, dx float64) float64 {\nif dx == 0 { return 0 }\nreturn dx }", "k.go:8: a rule for a derivative must be linear"},
		{"a rule that squares", ruled + "func rule(x, y, dx float64) float64 {\nreturn dx * dx }", "k.go:8: a rule for a derivative must be linear"},
		{"a rule of another type", ruled + "func rule(x, dx float64) float64 { return dx }", "its rule rule must be a func(float64, float64, float64) (float64)"},
		{"no such rule", ruled, `its derivative is said to be "rule", which is not a function`},
		{"no input", "//xlacall:kernel ()->() grad\nfunc f(x int) float64 { return math.Sqrt(float64(x)) }", "the option grad needs a floating-point or complex operand"},
		{"a third order", "//xlacall:kernel ()->() grad=3\nfunc f(x float64) float64 { return math.Abs(x) }", "there is no option grad=3"},
		{"plain", "//xlacall:kernel ()->() grad plain\nfunc f(x float64) float64 { return math.Abs(x) }", "it excludes plain"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := compiler.Generate(t.Context(), newModule(t, map[string]string{"k.go": "package k\nimport \"math\"\n" + c.code}).dir)
			assert.ErrorContains(t, err, c.want)
		})
	}
}
