// Package lower turns checked Go functions into the form of package ir.
package lower

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Instance is a kernel with one choice of types.
type Instance struct {
	Kernel   *check.Kernel
	TypeArgs []*types.Basic
	Entry    *ir.Entry
	Params   []manifest.Param
}

type lowerer struct {
	*source.Program
	program ir.Program
	funcs   map[funcKey]*function
	tables  map[*types.Var]place
}

// builder collects the statements of one C function.
type builder struct {
	*lowerer
	body    []ir.Stmt
	nesting int
	fast    bool
	inexact bool
}

// frame is one Go function, as it is translated or expanded in a caller.
type frame struct {
	*builder
	decl     *ast.FuncDecl
	library  bool // it is in package kernel
	typeArgs map[*types.TypeParam]*shape
	usages   map[types.Object]usage
	places   map[types.Object]place
	targets  []*target
	exit     functionExit

	// hoisted holds the values of the current statement's calls, and writes whether any can change memory.
	hoisted map[ast.Expr]value
	writes  bool
}

// refusalError is a mistake that shows only once the types or the slices' origins are known.
type refusalError struct{ error }

func (l *lowerer) refusal(pos token.Pos, format string, args ...any) refusalError {
	return refusalError{l.Errorf(pos, format, args...)}
}

// Program lowers each instance of each kernel.
func Program(p *source.Program, kernels []*check.Kernel) (_ *ir.Program, instances []*Instance, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusalError:
			err = r.error
		default:
			panic(r)
		}
	}()
	l := &lowerer{Program: p, funcs: map[funcKey]*function{}, tables: map[*types.Var]place{}}
	for _, k := range kernels {
		for _, typeArgs := range k.Instances {
			instance := &Instance{Kernel: k, TypeArgs: typeArgs}
			l.entry(instance)
			instances = append(instances, instance)
			l.program.Entries = append(l.program.Entries, instance.Entry)
		}
	}
	return &l.program, instances, nil
}

func (b *builder) emit(s ...ir.Stmt) { b.body = append(b.body, s...) }

// last returns the statement that was emitted last, or nil.
func (b *builder) last() ir.Stmt {
	if len(b.body) == 0 {
		return nil
	}
	return b.body[len(b.body)-1]
}

// capture returns the statements that build emits.
func (b *builder) capture(build func()) (body []ir.Stmt) {
	outer := b.body
	b.body = nil
	b.nesting++
	build()
	b.nesting--
	body, b.body = b.body, outer
	return body
}

// labeled emits body, in a block if something leaves it by the label.
func (b *builder) labeled(label *ir.Label, body []ir.Stmt) {
	leaves := func(e *ir.Exit) bool { return e.Label == label }
	if n := len(body); n > 0 {
		if last, ok := body[n-1].(*ir.Exit); ok && leaves(last) {
			body = body[:n-1]
		}
	}
	if ir.Contains(body, leaves) {
		b.emit(&ir.Block{Label: label, Body: body})
	} else {
		b.emit(body...)
	}
}

// check leaves out the checks of package kernel, which none of its functions can fail. On a GPU, a kernel that
// cannot fail need not be waited for.
func (f *frame) check(index, limit ir.Expr, fault manifest.Fault, pos token.Pos, code ast.Expr) {
	if ir.Within(index, limit) || f.library {
		return
	}
	position := f.Position(pos)
	site := manifest.Site{File: position.Filename, Line: position.Line, Fault: fault, Code: types.ExprString(code)}
	i := slices.Index(f.program.Sites, site)
	if i < 0 {
		i = len(f.program.Sites)
		f.program.Sites = append(f.program.Sites, site)
	}
	f.emit(&ir.Check{Index: index, Limit: limit, Site: i})
}

// usage says how code changes a variable after its declaration.
type usage uint8

const (
	unchanged usage = iota
	resliced        // only as in s = s[1:]
	assigned
)

func (l *lowerer) usagesIn(code ast.Node) map[types.Object]usage {
	usages := map[types.Object]usage{}
	note := func(target ast.Expr, use usage) {
		// An element is in memory, and its change is no change of a variable.
		for target != nil {
			switch e := ast.Unparen(target).(type) {
			case *ast.SelectorExpr:
				target, use = e.X, assigned
			case *ast.Ident:
				if object := l.Info.Uses[e]; object != nil {
					usages[object] = max(usages[object], use)
				}
				return
			default:
				return
			}
		}
	}
	ast.Inspect(code, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.IncDecStmt:
			note(n.X, assigned)
		case *ast.RangeStmt:
			note(n.Key, assigned)
			note(n.Value, assigned)
		case *ast.AssignStmt:
			for i, target := range n.Lhs {
				if part, ok := n.Rhs[min(i, len(n.Rhs)-1)].(*ast.SliceExpr); ok && l.variable(part.X) == l.variable(target) {
					note(target, resliced)
				} else {
					note(target, assigned)
				}
			}
		}
		return true
	})
	return usages
}

// variable returns what e names, or nil if it is more than a name.
func (l *lowerer) variable(e ast.Expr) types.Object {
	if id, ok := ast.Unparen(e).(*ast.Ident); ok {
		return l.Info.ObjectOf(id)
	}
	return nil
}
