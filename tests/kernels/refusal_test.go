package kernels

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
)

func refusal(t *testing.T, files map[string]string) string {
	t.Helper()
	_, err := compiler.Generate(t.Context(), newModule(t, files).dir)
	require.Error(t, err)
	return err.Error()
}

// Each line is refused, with its place and the words after the arrow.
const refusedStatements = `
go println()                               => a go statement; the members
for range i { defer println() }            => defer in a loop; move
recover()                                  => recover; do without it
m := map[int]int{}; m[i]++; x[0] = len(m)  => a map; use a slice
var c chan int; c <- 1; x[0] = <-c         => channels; do without it
fmt.Println(i)                             => fmt.Println; it needs I/O
reflect.ValueOf(i)                         => reflect.ValueOf; it needs I/O, goroutines or reflection
x[0] = int(*(*int32)(unsafe.Pointer(&i)))  => package unsafe
x[0] = len([]rune("ab"[i:]))               => a conversion between a string and []rune; range over
x[0] = rule(i)                             => the package variable user.rule, since k.go:3:53 may change it`

func TestRefusesWhatIsOutsideTheSubset(t *testing.T) {
	code := "package user\nimport (\"fmt\"; \"reflect\"; \"unsafe\")\nvar rule func(int) int; func Set(f func(int) int) { rule = f }\n"
	var words []string
	for line := range strings.Lines(refusedStatements[1:]) {
		statement, want, _ := strings.Cut(line, "=> ")
		code += "//xlacall:launch\nfunc f" + strconv.Itoa(len(words)) + "(i int, x []int) { " + statement + " }\n"
		words = append(words, strings.TrimSpace(want))
	}
	text := refusal(t, map[string]string{"k.go": code})
	for i, want := range words {
		var found []string
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "k.go:"+strconv.Itoa(5+2*i)+":") {
				found = append(found, line)
			}
		}
		if assert.Len(t, found, 1, want) {
			assert.Contains(t, found[0], "a kernel cannot use "+want)
		}
	}
}

func TestARefusalComesOnceWithTheShortestChainOfCalls(t *testing.T) {
	assert.Equal(t, "example.com/user/lib/lib.go:4:10: a kernel cannot use a map; use a slice, or add the option plain\n"+
		"\tin lib.distinct, called at example.com/user/lib/lib.go:2\n"+
		"\tin lib.Count, called at k.go:5",
		refusal(t, map[string]string{
			"lib/lib.go": `package lib
func Count[T comparable](x []T) int { return distinct(x) }
func distinct[T comparable](x []T) int {
	seen := map[T]bool{}
	for _, v := range x { seen[v] = true }
	return len(seen)
}`,
			"k.go": `package user
import "example.com/user/lib"
//xlacall:kernel (n)->()
func f[T float32 | int32](x []T) int {
	return lib.Count(x) +
		lib.Count(x[1:])
}
//xlacall:kernel (n)->()
func g(x []float32) int { return f(x) }`,
		}))
}

// What is refused has no effect on the IR, so there each of these panics looks certain.
func TestAPanicThatDependsOnARefusalDoesNotHideIt(t *testing.T) {
	for statement, want := range map[string]string{
		"for range map[int]int{1: 2} { n++ }": "a map",
		`fmt.Sscan("1", &n)`:                  "fmt.Sscan",
		"go func() { n++ }()":                 "a go statement",
	} {
		code := "package user\nimport \"fmt\"\n//xlacall:launch\nfunc f(int) { n := 0; " + statement + "; if n == 0 { panic(0) } }"
		assert.Contains(t, refusal(t, map[string]string{"k.go": code}), want)
	}
}

func TestWhatOnlyLeadsToAFailureIsLeftToGo(t *testing.T) {
	m := newModule(t, map[string]string{"main.go": `package main
import ("context"; "errors"; "fmt"; xt "github.com/xlacall/xlacall/xlaffi/xlaffitest")
func note(x int32) { fmt.Println("note", x) }
func die(x int32) { note(x); panic("dead") }
//xlacall:kernel ()->()
func f(x int32) (int32, error) {
	switch x {
	case 1: note(x); return 0, errors.New("one")
	case 2: fmt.Println("two"); die(x)
	}
	return -x, nil
}
func main() {
	for x := range int32(3) {
		_, err := xt.Run(context.Background(), fHandler, xt.Config{}, xt.Scalar(x))
		fmt.Println(err)
	}
}`})
	m.generate(".")
	assert.Regexp(t, `(?s)^<nil>\nnote 1\n.*member 0: one\ntwo\nnote 2\n.*dead`, m.run(nil, "go", "run", "."))
}
