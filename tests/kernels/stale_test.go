package kernels

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/testenv"
)

// printsLaunch prints the error of launching f, and the result. It has names that generated files would use.
const printsLaunch = `package main
import ("fmt"; ffi "github.com/xlacall/xlacall/xlaffi")
var generated, xlaffi, embed, xlacallSources int
func main() { x := []int32{20}; fmt.Println(launchF(ffi.Call{}, 1, x), x) }
`

func (m module) read(name string) string {
	m.t.Helper()
	text, err := os.ReadFile(filepath.Join(m.dir, name))
	require.NoError(m.t, err)
	return string(text)
}

// edit is a change to one file, and what the program or the go command then says. With no old text, the file is new.
type edit struct{ file, old, new, want string }

// tryEdits makes each edit by itself.
func (m module) tryEdits(edits ...edit) {
	m.t.Helper()
	for _, e := range edits {
		before := ""
		if e.old != "" {
			before = m.read(e.file)
			require.Contains(m.t, before, e.old)
		}
		m.write(e.file, strings.ReplaceAll(before, e.old, e.new))
		out, _ := m.try(nil, "go", "run", ".") // Its output tells of a failure too.
		assert.Contains(m.t, out, e.want, "%+v", e)
		if m.write(e.file, before); before == "" {
			require.NoError(m.t, os.Remove(filepath.Join(m.dir, e.file)))
		}
	}
}

func TestStaleCodeIsAnError(t *testing.T) {
	const kernel = `package main
import "example.com/user/unit"
type base struct{}
func (base) gain() int32 { return 1 }
type tuned struct{ base }
func unused() int { return 1 }
//xlacall:launch
func f(i int, x []int32) { x[i] = unit.Twice(x[i])*tuned{}.gain() + offset }
`
	m := newModule(t, map[string]string{
		"main.go": printsLaunch, "old.go": kernel,
		"metric.go":   "//go:build !imperial\n\npackage main\nconst (zero = iota; offset)\n",
		"imperial.go": "//go:build imperial\n\npackage main\nconst offset = 12\n",
		"unit/unit.go": "package unit\nimport \"example.com/user/unit/internal/factor\"\n" +
			"func Twice(x int32) int32 { return max(factor.Two*x, 0) }\n",
		"unit/internal/factor/factor.go": "package factor\nconst Two = 2\n",
		"other/unit/unit.go":             "package unit\nfunc Twice(x int32) int32 { return x }\n",
	})
	m.generate(".")

	require.NoError(t, os.Rename(filepath.Join(m.dir, "old.go"), filepath.Join(m.dir, "k.go")))
	out, err := m.try(nil, "go", "build", ".")
	require.Error(t, err)
	assert.Regexp(t, `is stale; run xlacall gen in example.com/user.*old\.go`, out)
	m.generate(".")

	harmless := strings.NewReplacer("\n", "\r\n", "unused() int { return 1", "unused() int { return 2", "{ x[i] =", "{ // Scale.\n\tx[i]=",
		"type base", "import _ \"math\"\nfunc (base) other() {}\ntype base").Replace(kernel)
	m.tryEdits(
		edit{"k.go", kernel, harmless, "<nil> [41]\n"},
		edit{"k.go", "+ offset", "- offset", "is stale, since f in k.go has changed; run go generate, or xlacall gen [20]"},
		edit{"k.go", "launch", "launch fast", "f in k.go has changed"},
		edit{"k.go", "func unused", "//xlacall:kernel ->()\nfunc unused", "the directive of unused in k.go is new"},
		edit{"k.go", "user/unit", "user/other/unit", "the import of example.com/user/unit is no longer in k.go"},
		edit{"metric.go", "; offset", "; one; offset", "offset in metric.go has changed"},
		edit{"unit/internal/factor/factor.go", "2", "3", "Two in example.com/user/unit/internal/factor/factor.go has changed"},
		edit{"new.go", "", "package main\nfunc (*tuned) other() {}\nfunc (tuned) gain() int32 { return 10 }\n", "the method tuned.gain of example.com/user is new"},
		edit{"k.go", "tuned", "renamed", "is stale; run xlacall gen in example.com/user"},
		edit{"unit/new.go", "", "package unit\nfunc max(a, b int32) int32 { return b }\n", "is stale; run xlacall gen in example.com/user"},
	)
	for _, tags := range []string{"imperial", "imperial,xlacall_nosource"} {
		assert.Contains(t, m.run(nil, "go", "run", "-tags", tags, "."), "is stale, since it was made from files with the build constraint !imperial")
	}
	for tags, hasText := range map[string]bool{"": true, "xlacall_nosource": false} {
		m.run(nil, "go", "build", "-tags", tags, "-o", "program", ".")
		assert.Equal(t, "<nil> [41]\n", m.run(nil, "./program"))
		assert.Equal(t, hasText, strings.Contains(m.read("program"), "func unused()"))
		assert.Equal(t, hasText, strings.Contains(m.read("program"), "const Two = 2"))
		assert.NotContains(t, m.read("program"), "var generated, xlaffi")
	}
	m.run(nil, "go", "vet", "./...")
	m.run(nil, "go", "test", "-coverprofile", "cover.out", "./unit/...")
	assert.Contains(t, m.run(nil, "go", "tool", "cover", "-func", "cover.out"), "Twice")

	require.NoError(t, os.Remove(filepath.Join(m.dir, "kernels_gen_sources.go")))
	assert.Contains(t, m.run(nil, "go", "run", "."), "the generated file that embeds k.go is missing")
}

func TestTwoPackagesOfKernelsUseOneOtherModule(t *testing.T) {
	m := newModule(t, map[string]string{"lib/go.mod": "module example.com/lib\n\ngo 1.16\n", "lib/a.go": "package lib\nconst A = 1\n", "lib/b.go": "package lib\nconst B = 2\n"})
	m.run(nil, "go", "work", "use", "lib")
	const kernel = "package %s\nimport (\"example.com/lib\"; \"github.com/xlacall/xlacall/xlaffi\")\n//xlacall:launch\nfunc f(i int, x []int32) { x[i] = %s }\n" +
		"var _ = lib.A\nfunc Run() error { return launchF(xlaffi.Call{}, 1, []int32{0}) }\n"
	m.write("a/k.go", fmt.Sprintf(kernel, "a", "lib.A"))
	m.write("b/k.go", fmt.Sprintf(kernel, "b", "lib.B"))
	m.write("main.go", "package main\nimport (\"fmt\"; \"example.com/user/a\"; \"example.com/user/b\")\nfunc main() { fmt.Println(a.Run() == nil, b.Run() == nil) }\n")
	m.generate("a")
	m.generate("b")
	m.tryEdits(edit{"lib/a.go", "1", "1 // One.", "true true\n"}, edit{"lib/a.go", "1", "3", "false true\n"}, edit{"lib/b.go", "2", "3", "true false\n"})
	m.run([]string{"GOWORK=off"}, "go", "-C", "lib", "vet", ".")

	generated := func() []string {
		files, err := filepath.Glob(filepath.Join(m.dir, "lib", "kernels_gen*"))
		require.NoError(t, err)
		return files
	}
	assert.Len(t, generated(), 2)
	m.write("a/k.go", fmt.Sprintf(kernel, "a", "1"))
	m.generate("a")
	assert.Len(t, generated(), 1)
}

// publish puts a version of a module in a folder that serves as a module proxy.
func (m module) publish(path, version string, files map[string]string) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, text := range files {
		file, err := archive.Create(path + "@" + version + "/" + name)
		require.NoError(m.t, err)
		_, err = file.Write([]byte(text))
		require.NoError(m.t, err)
	}
	require.NoError(m.t, archive.Close())
	stem := path + "/@v/" + version
	m.write(stem+".zip", packed.String())
	m.write(stem+".mod", files["go.mod"])
	m.write(stem+".info", fmt.Sprintf(`{"Version":%q}`, version))
}

func TestAModuleIsIdentifiedByItsVersion(t *testing.T) {
	proxy, m := module{t, t.TempDir()}, module{t, t.TempDir()}
	for i, version := range []string{"v1.0.0", "v1.1.0"} {
		proxy.publish("example.com/lib", version, map[string]string{
			"go.mod": "module example.com/lib\n", "lib.go": fmt.Sprintf("package lib\nfunc Next(x int32) int32 { return x + %d }\n", i+1),
		})
	}
	setting := func(name string) string { return strings.TrimSpace(m.run(nil, "go", "env", name)) }
	t.Setenv("GOPROXY", "file://"+proxy.dir+",file://"+setting("GOMODCACHE")+"/cache/download")
	t.Setenv("GOFLAGS", setting("GOFLAGS")+" -mod=mod -modcacherw -trimpath")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOSUMDB", "off")
	goMod := func(name, required string) string {
		return fmt.Sprintf("module %s\n\ngo 1.26.0\n\nrequire (\n%s\ngithub.com/xlacall/xlacall v0.0.0\n)\n\nreplace github.com/xlacall/xlacall => %q\n", name, required, testenv.Root(t))
	}

	m.write("go.mod", goMod("example.com/kernels", "example.com/lib v1.0.0"))
	m.write("k.go", `package kernels
import ("fmt"; "example.com/lib"; "github.com/xlacall/xlacall/xlaffi")
//xlacall:launch
func f(i int, x []int32) { x[i] = lib.Next(x[i]) }
func Print() { x := []int32{20}; fmt.Println(launchF(xlaffi.Call{}, 1, x), x) }
`)
	m.write("k_test.go", "package kernels\nimport \"testing\"\nfunc Test(*testing.T) { Print() }\n")
	const program = "package main\nimport \"example.com/kernels\"\nfunc main() { kernels.Print() }\n"
	m.write("program/main.go", program)
	files := map[string]string{"k.go": m.read("k.go")}
	for name, text := range m.generate(".").Files {
		require.False(t, filepath.IsAbs(name), name)
		if text != nil {
			files[name] = string(text)
		}
	}
	files["go.mod"] = m.read("go.mod")
	proxy.publish("example.com/kernels", "v1.0.0", files)
	assert.Contains(t, m.run(nil, "go", "run", "./program"), "<nil> [21]")
	assert.Contains(t, m.run(nil, "go", "test", "-v", "."), "<nil> [21]")

	m.run(nil, "go", "mod", "edit", "-require", "example.com/lib@v1.1.0")
	assert.Contains(t, m.run(nil, "go", "run", "./program"), "is stale, since it holds code of example.com/lib from v1.0.0, and the program takes that module from v1.1.0")
	assert.Contains(t, m.run(nil, "go", "test", "-v", "."), "is stale, since it holds code of example.com/lib from v1.0.0, and go.mod now says v1.1.0")

	user := module{t, t.TempDir()}
	user.write("go.mod", goMod("example.com/user", "example.com/lib v1.1.0\nexample.com/kernels v1.0.0"))
	user.write("main.go", program)
	assert.Contains(t, user.run(nil, "go", "run", "."), "<nil> [21]")
}

func TestOtherCodeMakesVariablesAndAssertionsStale(t *testing.T) {
	m := newModule(t, map[string]string{
		"main.go": printsLaunch,
		"k.go": `package main
import "example.com/user/unit"
type scaler interface{ scale() int32; other() }
type bare struct{}
func (bare) other() {}
type marked struct{}
func (marked) scale() int32 { return 2 }
func (marked) other() {}
type outer[T any] struct{ marked }
var live int32 = 100
//xlacall:launch
func f(i int, x []int32) {
	for _, v := range []any{bare{}, marked{}} {
		if _, ok := v.(scaler); ok { x[i]++ }
	}
	x[i] = unit.Apply(x[i])*outer[int]{}.scale() + live
}
`,
		"unit/unit.go": `package unit
var (
	table = []int32{1, 2}
	filled [2]int32
	step = next
	Calls int
)
func init() { filled[1] = 10 }
func next(x int32) int32 { return x + 1 }
func Apply(x int32) int32 { return step(x) + table[x&1] + filled[x&1] }
`,
	})
	m.generate(".")
	const assigned = " of example.com/user/unit was compiled as a constant, and has been assigned"
	m.tryEdits(
		edit{"new.go", "", "package main\nimport \"example.com/user/unit\"\nfunc init() { live = 200; unit.Calls++ }\n", "<nil> [268]\n"},
		edit{"k.go", "int32 = 100", "int32 = 300", "<nil> [368]\n"},
		edit{"k.go", "func (marked) other", "func (*marked) other", "marked.other in k.go has changed"},
		edit{"unit/unit.go", "{1, 2}", "{1, 3}", "table in example.com/user/unit/unit.go has changed"},
		edit{"unit/unit.go", "= 10", "= 11", "init function 1 in example.com/user/unit/unit.go has changed"},
		edit{"unit/a.go", "", "package unit\nvar _ = copy(table, []int32{5})\n", "table" + assigned},
		edit{"unit/a.go", "", "package unit\nfunc init() { step = func(int32) int32 { return 0 } }\n", "step" + assigned},
		edit{"new.go", "", "package main\nfunc (bare) scale() int32 { return 3 }\n", "the method bare.scale of example.com/user is new"},
		edit{"new.go", "", "package main\nfunc (outer[T]) scale() int32 { return 3 }\n", "is stale; run xlacall gen in example.com/user"},
	)
	m.write("unit/set.go", "package unit\nfunc Set() { filled[0] = 1 }\n")
	m.write("early.go", "package main\nimport (\"example.com/user/unit\"; ffi \"github.com/xlacall/xlacall/xlaffi\")\n"+
		"func init() { println(launchF(ffi.Call{}, 1, []int32{0}) == nil); unit.Set() }\n")
	assert.Regexp(t, "^true\n.*filled"+assigned, m.run(nil, "go", "run", "."))
}
