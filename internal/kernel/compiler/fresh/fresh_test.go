package fresh

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/digest"
)

func TestALiteralHasTheDigestOfItsValue(t *testing.T) {
	type row struct {
		a int8
		b []float32
	}
	seen := map[uint64]string{}
	for text, value := range map[string]any{
		"[4]float32{0.1, 3: -1e-60}":                          [4]float32{0.1},
		"[4]float32{1: 0.1}":                                  [4]float32{1: 0.1},
		"[]float64{2: 0.1, 0: 1}":                             []float64{1, 0, 0.1},
		"[]uint64{1<<64 - 1, 0}":                              []uint64{1<<64 - 1, 0},
		"[]uint64{1<<64 - 1}":                                 []uint64{1<<64 - 1},
		"complex64(0.1 + 2i)":                                 complex64(0.1 + 2i),
		`[]string{"ab", ""}`:                                  []string{"ab", ""},
		"[2]bool{false, true}":                                [2]bool{false, true},
		"[]struct{a int8; b []float32}{{-1, []float32{1}}}":   []row{{-1, []float32{1}}},
		"[]struct{a int8; b []float32}{{b: []float32{1, 2}}}": []row{{b: []float32{1, 2}}},
	} {
		set, info := token.NewFileSet(), &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
		e, err := parser.ParseExprFrom(set, "", text, 0)
		require.NoError(t, err)
		require.NoError(t, types.CheckExpr(set, nil, token.NoPos, e, info))
		sum, ok := literalDigest(info, 0, info.TypeOf(e), e)
		require.True(t, ok, text)
		assert.Equal(t, digest.Place(0).Value(reflect.ValueOf(value)), sum, text)
		assert.Empty(t, seen[sum], text)
		seen[sum] = text
	}
}

func TestWhichBuildsSelectAFile(t *testing.T) {
	own := &source.Package{Package: &packages.Package{PkgPath: "a.org/own", Module: &packages.Module{Path: "a.org/own", Main: true}}}
	other := &source.Package{Package: &packages.Package{PkgPath: "a.org/lib", OtherFiles: []string{"sum.s"}, Module: &packages.Module{Path: "a.org/lib", Version: "v1.0.0"}}}
	for _, test := range []struct {
		pkg              *source.Package
		name, line, want string
	}{
		{own, "amd64.go", "", ""},
		{own, "sum_rows.go", "cgo", ""},
		{own, "sum_rows_amd64.go", "", "amd64"},
		{own, "sum_linux_rows.go", "", ""},
		{own, "sum_linux_arm64.go", "!purego", "!purego && linux && arm64"},
		{other, "sum.go", "!amd64 || noasm || gccgo", ""},
		{other, "sum.go", "go1.18 && (!safe || !bounds)", "!bounds"},
	} {
		text := "package p"
		if test.line != "" {
			text = "//go:build " + test.line + "\n\n" + text
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), test.name, text, parser.ParseComments)
		require.NoError(t, err)
		got := ""
		if expr := selection(&source.Program{Root: own}, []*source.File{{Package: test.pkg, Name: test.name, Syntax: syntax}}); expr != nil {
			got = expr.String()
		}
		assert.Equal(t, test.want, got, "%s with %q", test.name, test.line)
	}
}
