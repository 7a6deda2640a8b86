package kernels

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
)

func TestRefusesParametersThatDoNotSuitTheDirective(t *testing.T) {
	m := newModule(t, nil)
	for _, c := range []struct{ directive, declaration, want string }{
		{"kernel (4)->()", "f(x [3]float32) int", "is (4), and x has 3 numbers, so the axes must be fixed and multiply to that"},
		{"kernel (n)->()", "f(x [3]float32) int", "x has 3 numbers"},
		{"kernel (3,n)->()", "f(x [][3]float32) int", "each element of x has 3 numbers, so the last axes must be fixed"},
		{"kernel ()->(2)", "f(x int) [3]int", "it returns a [3]int, so the signature ()->(2) needs a result"},
		{"kernel ()->(2)", "f(x int, y [2]int)", "result 0 of the signature ()->(2) is (2), so it needs a slice parameter"},
		{"kernel ()->(2)", "f(x int) []int", "it returns a slice; take the result as a parameter"},
		{"kernel ()->()", "f(x int) (int, int)", "it returns more numbers than"},
		{"kernel ()->()", "f(x int) (error, int)", "XLA has no array of error"},
		{"kernel (2)->()", "f(x struct{ a float32; b int32 }) int", "holds both float32 and int32"},
		{"kernel (1)->()", "f(x struct{ a float32; b [0]float32 }) int", "[0]float32 holds no number"},
		{"kernel (n,m)->()", "f(x [][]float32) int", "XLA has no array of []float32"},
		{"kernel ()->()", "f(x int, name string) int", "XLA has no array of string"},
		{"kernel ()->()", "f(x int, z complex64) int", "z would be an attribute, which cannot hold complex numbers, arrays or structs; make it an operand"},
		{"launch", "f(i int, v [3]int)", "put it in a slice"},
		{"launch", "f(i int) int", "returns nothing but an error"},
		{"kernel ()->() grad", "f(x int) int", "give the derivatives with options="},
		{"kernel ()->() grad=2", "f(x int) int", "give the derivatives with options="},
	} {
		m.write("k.go", "package user\n//xlacall:"+c.directive+" plain\nfunc "+c.declaration+" { panic(0) }\n")
		_, err := compiler.Generate(t.Context(), m.dir)
		assert.ErrorContains(t, err, c.want, c.declaration)
	}
}

func TestAPackageOfPlainFunctionsHasNoC(t *testing.T) {
	m := newModule(t, map[string]string{
		// These have names that the generated file would use.
		"v2/point.go":     "package geometry\ntype Point struct{ X, Y float32 }\n",
		"xlaffi/count.go": "package units\ntype Count int32\n",
		"k.go": `package main
import ("fmt"; "example.com/user/v2"; "example.com/user/xlaffi"; ffi "github.com/xlacall/xlacall/xlaffi")
var i, err int
//xlacall:kernel (2),()->() plain
func m(p geometry.Point, a0 units.Count) (float32, error) { return p.X, nil }
//xlacall:launch plain
func show[generated any](n int, v2 []geometry.Point, c generated) { fmt.Println(v2[n], c) }
func main() { fmt.Println(mHandler.Err(), launchShow(ffi.Call{}, 1, []geometry.Point{{X: 1}}, true)) }
`})
	out := m.generate(".")
	assert.NotContains(t, string(out.Files["kernels_gen.go"]), `import "C"`)
	assert.NoFileExists(t, filepath.Join(m.dir, "kernels_gen.c"))
	assert.NoFileExists(t, filepath.Join(m.dir, "kernels_gen.cu"))
	assert.Equal(t, "{1 0} true\n<nil> <nil>\n", m.run(nil, "go", "run", "."))
}
