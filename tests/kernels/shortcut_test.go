package kernels

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACallThatStaysInCNoticesAChangedConstant(t *testing.T) {
	m := newModule(t, map[string]string{
		"unit/unit.go": "package unit\nvar table = []int32{1, 2}\nfunc Apply(x int32) int32 { return table[x&1] }\n",
		"k.go": `package main
import "example.com/user/unit"
//xlacall:kernel ()->() name=f
func f(x int32) int32 { return unit.Apply(x) }
`,
		"main.go": "package main\nfunc main() {}\n",
	})
	m.generate(".")
	m.write("unit/late.go", "package unit\nfunc Change() { table[1] = 5 }\n")
	m.write("main.go", `package main
import ("context"; "fmt"; "example.com/user/unit"; "github.com/xlacall/xlacall/pjrt"; "github.com/xlacall/xlacall/xlaffi")
func must[T any](v T, err error) T { if err != nil { panic(err) }; return v }
func main() {
	ctx, client := context.Background(), must(pjrt.NewClient("cpu"))
	must(0, xlaffi.Register(client, fHandler))
	eager, x := xlaffi.NewEager(client, 0), []*pjrt.Buffer{must(pjrt.FromSlice(client, []int32{1}, 1))}
	for range 3 {
		fmt.Print(must(pjrt.ToSlice[int32](ctx, must(eager.Call(ctx, fHandler, x, nil))[0])))
	}
	unit.Change()
	_, err := eager.Call(ctx, fHandler, x, nil)
	fmt.Print(err)
}
`)
	assert.Regexp(t, `^\[2\]\[2\]\[2\].*table of example.com/user/unit was compiled as a constant`, m.run(nil, "go", "run", "."))
}
