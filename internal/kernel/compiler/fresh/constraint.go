package fresh

import (
	"go/build"
	"go/build/constraint"
	"io"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/digest"
)

// portableTags select the Go bodies of another package's functions, which stand for its assembly in any build.
var portableTags = []string{"purego", "noasm", "safe"}

// selection returns the condition under which a build selects the files, or nil if each build does.
func selection(p *source.Program, files []*source.File) (all constraint.Expr) {
	var seen []string
	for _, file := range files {
		kind := kindOf(p, file.Package)
		if kind == standard {
			continue
		}
		expr, _ := assume(constraintOf(file), func(tag string) (value, known bool) {
			if kind != editable && strings.HasPrefix(tag, "go1.") {
				return slices.Contains(build.Default.ReleaseTags, tag), true
			}
			return true, tag == "cgo" || tag == "gc" || prefersGo(p, file) && slices.Contains(portableTags, tag)
		})
		if expr != nil && !slices.Contains(seen, expr.String()) {
			all, seen = and(all, expr), append(seen, expr.String())
		}
	}
	return all
}

// mayBeLeftOut reports whether the generator may have read the file in place of one that the build selects.
func mayBeLeftOut(p *source.Program, file *source.File) (found bool) {
	assume(constraintOf(file), func(tag string) (value, known bool) {
		found = found || slices.Contains(portableTags, tag)
		return false, false
	})
	return found && prefersGo(p, file)
}

func prefersGo(p *source.Program, file *source.File) bool {
	return file.Package != p.Root && file.Package.HasAssembly()
}

// constraintOf joins a file's //go:build line with what its name says, as in sum_amd64.go.
func constraintOf(file *source.File) constraint.Expr {
	expr := digest.Constraint(file.Syntax)
	stem, _, _ := strings.Cut(file.Name, ".")
	words := strings.Split(stem, "_")[1:]
	words = words[max(len(words)-2, 0):]
	// Package build knows the names of the systems and processors. A word counts if the file needs it as a tag.
	for i, word := range words {
		others := build.Context{
			BuildTags: slices.Delete(slices.Clone(words), i, i+1),
			OpenFile:  func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil },
		}
		if matches, _ := others.MatchFile(".", file.Name); !matches {
			expr = and(expr, &constraint.TagExpr{Tag: word})
		}
	}
	return expr
}

func and(x, y constraint.Expr) constraint.Expr {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return &constraint.AndExpr{X: x, Y: y}
}

func not(x constraint.Expr) constraint.Expr {
	if negation, ok := x.(*constraint.NotExpr); ok {
		return negation.X
	}
	return &constraint.NotExpr{X: x}
}

// assume simplifies an expression with the tags whose values are known. If nothing remains, value is the result.
func assume(expr constraint.Expr, tags func(string) (value, known bool)) (rest constraint.Expr, value bool) {
	switch e := expr.(type) {
	case *constraint.TagExpr:
		if value, known := tags(e.Tag); known {
			return nil, value
		}
		return e, false
	case *constraint.NotExpr:
		if rest, value = assume(e.X, tags); rest == nil {
			return nil, !value
		}
		return not(rest), false
	case *constraint.AndExpr:
		x, xValue := assume(e.X, tags)
		y, yValue := assume(e.Y, tags)
		if x == nil && !xValue || y == nil && !yValue {
			return nil, false
		}
		return and(x, y), true
	case *constraint.OrExpr:
		x, xValue := assume(e.X, tags)
		y, yValue := assume(e.Y, tags)
		switch {
		case x == nil && xValue, y == nil && yValue:
			return nil, true
		case x != nil && y != nil:
			return &constraint.OrExpr{X: x, Y: y}, false
		}
		return and(x, y), false // One side at most is left.
	}
	return nil, true
}
