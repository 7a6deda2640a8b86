package digest

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func digestOf(t *testing.T, key, code string) string {
	t.Helper()
	set, text := token.NewFileSet(), []byte("package p\n"+code)
	file, err := parser.ParseFile(set, "p.go", text, parser.ParseComments)
	require.NoError(t, err)
	for _, part := range Parts(file) {
		if part.Key == key {
			return part.Digest(set.File(file.Package), text)
		}
	}
	require.Failf(t, "no part", "%s in %s", key, code)
	return ""
}

func TestWhatCountsAsAChange(t *testing.T) {
	for _, test := range []struct {
		key, before, after string
		same               bool
	}{
		{"f", "func f(a, b int) { g(a, 0XFF); b++ }", "// f is f.\nfunc f(\n\ta, b int,\n) {\n\tg(a, /* all */ 0xFF) // first\n\n\tb++\n}", true},
		{"f", "func f() string {\n\treturn `a\nb`\n}", strings.ReplaceAll("func f() string {\n\treturn `a\nb`\n}", "\n", "\r\n"), true},
		{"f", "func f() { a := b; -c }", "func f() { a := b -c }", false},
		{"f", "func f() { for ; a; {} }", "func f() { for a;; {} }", false},
		{"f", "//xlacall:kernel ()->()\nfunc f()", "// More.\n//\n//xlacall:kernel  ()->() \nfunc f()", true},
		{"f", "//xlacall:kernel ()->()\nfunc f()", "//xlacall:kernel ()->() fast\nfunc f()", false},
		{"T.m", "func (T[P]) m() {}", "func (*T[P]) m() {}", false},
		{"the type of f", "func f() int { return 1 }", "func f() int { return 2 }", true},
		{"the type of f", "func f() int", "func f() uint", false},
		{"the type of v", "var v int = 1", "var v int = 2", true},
		{"v", "var v = 1", "const v = 1", false},
		{"a", "var a, b = f()", "var b, a = f()", false},
		{"a", "const a = 1", "const (z = 0; b, a = 3, 1)", true},
		{"b", "const (a = iota; b)", "const (a = iota; b; c)", true},
		{"b", "const (a = iota; b)", "const (a = iota; c; b)", false},
		{"b", "const (a = 1; b)", "const (a = 2; b)", false},
		{"T", "type T int", "type T = int", false},
	} {
		assert.Equal(t, test.same, digestOf(t, test.key, test.before) == digestOf(t, test.key, test.after), "%s\n%s", test.before, test.after)
	}
}

func TestMentions(t *testing.T) {
	const block = "module m\n\nrequire (\n\ta.org/x v1.0.0 // indirect\n\ta.org/x/y v2.0.0\n)\n"
	assert.Equal(t, "v1.0.0", Mentions([]byte(block), "a.org/x"))
	assert.Equal(t, "=> ../x; v1.0.0", Mentions([]byte("require a.org/x v1.0.0\nreplace a.org/x => ../x\n"), "a.org/x"))
}
