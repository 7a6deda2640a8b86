package kernels

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/tests/testenv"
)

func TestCommittedCodeIsFresh(t *testing.T) {
	found, skipped := 0, untracked(t)
	require.NoError(t, filepath.WalkDir(testenv.Root(t), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains(skipped, path) {
			return fs.SkipDir
		}
		if err != nil || entry.Name() != "kernels_gen.go" {
			return err
		}
		found++
		out, err := compiler.Generate(t.Context(), filepath.Dir(path))
		require.NoError(t, err, path)
		for name, want := range out.Files {
			got, _ := os.ReadFile(compiler.Path(filepath.Dir(path), name)) // A missing file must be an empty text.
			assert.True(t, string(want) == string(got), "%s in %s differs from what the generator writes; run make generate-kernels", name, filepath.Dir(path))
		}
		return nil
	}))
	assert.Greater(t, found, 1)
}

func TestReportOnLoops(t *testing.T) {
	out := newModule(t, map[string]string{"k.go": `package user

//xlacall:kernel (n)->()
func ordered(x []float32) (sum float32) {
	for _, v := range x {
		sum += v
	}
	return sum
}

//xlacall:kernel (n)->() fast
func fast(x []float32) float32 { return ordered(x) }

//xlacall:kernel (n)->(n)
func scan(x, y []int32) {
	copy(y, x)
	for i := 1; i < len(y); i++ {
		y[i] += y[i-1]
	}
}
`}).generate(".")
	assert.Subset(t, out.Report, []string{
		"k.go:5: ordered: this loop is not vectorized: it adds to sum in the written order; the option fast allows any order",
		"k.go:5: fast: this loop is vectorized",
		"k.go:17: scan: this loop is not vectorized: an iteration touches an element of y that another writes",
	})
}

func TestRefusesMistakesAroundAKernel(t *testing.T) {
	m := newModule(t, nil)
	for code, want := range map[string]string{
		"func f() {}":                                     "no function of package user has",
		"// xlacall:kernel ()->()\nfunc f()":              "k.go:2:1: a directive has no space",
		"//XLAcall:kernel ()->()\nfunc f()":               "k.go:2:1: a directive has no space after //, and starts with exactly",
		"//xlacall kernel (n)->()\nfunc f()":              "starts with exactly",
		"//go:xlacall:launch fast\nfunc f()":              "starts with exactly",
		"//xlacall:Launch\nfunc f()":                      "there is no directive",
		"/*xlacall:kernel ()->()*/\nfunc f()":             "k.go:2:1: a directive cannot be in a /* comment */",
		"/*\nF is long.\n\n xlacall:launch\n*/\nfunc f()": "cannot be in a /* comment */",
		"/*\n//xlacall:launch\n*/\nfunc f()":              "cannot be in a /* comment */",
		"/*\n//xlacall:launch\nfunc g() {}\n*/\n// //xlacall:launch\n// xlacall:kernel marks one.\nfunc f()": "no function of package user has",
		"//xlacall:kernel ()->() name='gg'\nfunc f()":                                                        "stray quote",
		"//xlacall:kernel ()->() name=g, fast\nfunc f()":                                                     "only spaces come between options",
		"//xlacall:kernel ()->() name=g name=h\nfunc f()":                                                    "name is given twice",
		"//xlacall:kernel ()->()\n\nfunc f()":                                                                "directly above a function",
		"//xlacall:kernel (n)\nfunc f()":                                                                     "expected the axes of each operand",
		"//xlacall:kernel ()->() quick\nfunc f()":                                                            `no option "quick"`,
		"//xlacall:launch\nfunc f(x []int32) {}":                                                             "its index, an int",
		"//xlacall:launch\nfunc f(i int) { missing(i) }":                                                     "k.go:3:17: undefined: missing",
		"//xlacall:kernel (n)->(n)\nfunc f(x []int32) {}":                                                    "result 0 of the signature (n)->(n) is (n), so it needs a slice parameter",
		"//xlacall:kernel (n)->(n)\nfunc f(x, y []int32) { z := x[1:]\nz[0] = 1 }":                           "k.go:4:1: this writes to the operand x of f",
		"var scale int32\n//xlacall:launch\nfunc f(int) { scale++ }":                                         "k.go:4:15: this may write to the package variable scale",
		"//xlacall:share\n\n//xlacall:launch\nfunc f(int) {}":                                                "k.go:2:1: delete this line",
		"//xlacall:kernel ()->() default:y=1\nfunc f(x int32) int32 { return x }":                            `a default for "y", which is not an attribute`,
		"//xlacall:kernel ()->()\nfunc f(x int32) int32 { return x }\nvar fHandler int":                      "the generated code declares fHandler",
		"//xlacall:kernel ()->()\nfunc f[T ~string](x T) T { return x }":                                     "allows no built-in number or bool",
	} {
		m.write("k.go", "package user\n"+code+"\n")
		_, err := compiler.Generate(t.Context(), m.dir)
		assert.ErrorContains(t, err, want, code)
	}
}

func TestQuotedOptions(t *testing.T) {
	m := newModule(t, map[string]string{"k.go": "package user\n//xlacall:kernel ()->() name=\"g\" default:a=`2`\nfunc f(x, a int32) int32 { return a * x }\n"})
	code := string(m.generate(".").Files["kernels_gen.go"])
	assert.Contains(t, code, `target "g",`)
	assert.Contains(t, code, `xla:"a,default=2"`)
}

func TestAModuleThatWasTidiedBeforeItsFirstKernel(t *testing.T) {
	m := module{t, t.TempDir()}
	m.write("go.mod", fmt.Sprintf("module user\n\ngo 1.26.0\n\nrequire github.com/xlacall/xlacall v0.0.0\n\nreplace github.com/xlacall/xlacall => %q\n", testenv.Root(t)))
	m.write("k.go", "package user\nimport _ \"github.com/xlacall/xlacall/xlaffi\"\n//xlacall:kernel ()->()\nfunc f(x int32) int32 { return x }\n")
	m.run(nil, "go", "mod", "tidy")
	m.generate(".")
	m.run(nil, "go", "list", "-deps", ".")

	m.write("go.sum", "")
	_, err := compiler.Generate(t.Context(), m.dir)
	require.ErrorContains(t, err, "run: go get github.com/xlacall/xlacall/xlaffi/kernel")
	assert.NotContains(t, err.Error(), "\n")
}

func TestLeavesAUsersFileAlone(t *testing.T) {
	m := newModule(t, map[string]string{"k.go": "package user\n//xlacall:launch\nfunc f(int) {}\n", "kernels_gen.c": "int mine;\n"})
	out, err := compiler.Generate(t.Context(), m.dir)
	require.NoError(t, err)
	require.ErrorContains(t, out.Write(m.dir), "kernels_gen.c was not written by xlacall gen")
	assert.NoFileExists(t, filepath.Join(m.dir, "kernels_gen.go"))
}

func TestComputedSizes(t *testing.T) {
	m := newModule(t, map[string]string{"main.go": `package main
import ("context"; "fmt"; xt "github.com/xlacall/xlacall/xlaffi/xlaffitest")
//xlacall:kernel (n), (m) -> (n + m - 1) fast
func convolve(a, b, c []int32) {
	for i := range a { for j := range b { c[i+j] += a[i] * b[j] } }
}
//xlacall:kernel (n)->((n+step-1)/step,2) default:step=2
func every(x, y []int32, n, step int) {
	for i := range len(y) / 2 { y[2*i], y[2*i+1] = x[i*step], int32(n) }
}
func main() {
	x := xt.Of([]int32{1, 2, 3, 4, 5, 6}, 2, 3)
	a, errA := xt.Run(context.Background(), convolveHandler, xt.Config{}, x, xt.Vector[int32](1, 10))
	b, errB := xt.Run(context.Background(), everyHandler, xt.Config{}, x)
	fmt.Println(errA, errB)
	fmt.Println(a[0].Dims, a[0].Data, b[0].Dims, b[0].Data)
}
`})
	m.generate(".")
	assert.Equal(t, "<nil> <nil>\n[2 4] [1 12 23 30 4 45 56 60] [2 2 2] [1 3 3 3 4 3 6 3]\n", m.run(nil, "go", "run", "."))
}
