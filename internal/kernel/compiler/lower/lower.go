// Package lower turns Go functions into the form of package ir, each as it stands. Every pointer becomes an
// address, and every variable that needs one an array. Package optimize takes away what that costs.
package lower

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Result is a lowered package.
type Result struct {
	ir.Program
	// Instances has one for each entry.
	Instances []*Instance
	// Compiled has the functions that were lowered, and the variables that became constants.
	Compiled []source.Decl
	// Shared has the variables that stay in the Go program.
	Shared []manifest.Variable
	// Errors are those of the rules.
	Errors []error
}

// Instance is a kernel with one choice of types.
type Instance struct {
	Kernel   *check.Kernel
	TypeArgs []*types.Basic
	Entry    *ir.Entry
	Params   []manifest.Param
}

type lowerer struct {
	*source.Program
	Result
	context *types.Context
	shapes  typeutil.Map
	funcs   map[funcKey]*ir.Func
	texts   map[string]*ir.Var
	// rules says that functions get their rules for derivatives.
	rules bool
	dynamics
	globals
}

// builder collects the statements of one function.
type builder struct {
	*lowerer
	fn      *ir.Func
	body    []ir.Stmt
	nesting int
	line    ir.Line
	// owned has the addresses of large values that nothing else refers to, which need no further copy.
	owned map[ir.Expr]bool
}

// scope is what a declared function shares with the function literals in it.
type scope struct {
	substitution
	pkg    *source.Package
	name   string
	usages map[types.Object]usage
	// initializer says that the code gives a package variable its value.
	initializer bool
}

// frame is one Go function as it is translated.
type frame struct {
	*builder
	*scope
	places    map[types.Object]place
	targets   []*target
	labels    map[string]func()
	exit      functionExit
	deferrals map[*ast.DeferStmt]*deferral
	// early has the variables that have been given a place before their declarations.
	early map[types.Object]bool

	// hoisted holds the values of the current statement's calls, and writes whether any can change memory.
	hoisted map[ast.Expr][]value
	writes  bool
}

// Program lowers each instance of each kernel. Each member gets a copy of its own of the arrays that copied has.
// With rules, the program is one to take derivatives of.
func Program(p *source.Program, kernels []*check.Kernel, copied map[*check.Param]bool, rules bool) *Result {
	l := &lowerer{Program: p, rules: rules, context: types.NewContext(), funcs: map[funcKey]*ir.Func{}, texts: map[string]*ir.Var{}}
	for _, k := range kernels {
		for _, typeArgs := range k.Instances {
			instance := &Instance{Kernel: k, TypeArgs: typeArgs}
			l.entry(instance, copied)
			l.Instances, l.Entries = append(l.Instances, instance), append(l.Entries, instance.Entry)
		}
	}
	l.completeDispatchers()
	l.computeConstants()
	return &l.Result
}

func (b *builder) emit(statements ...ir.Stmt) {
	for _, s := range statements {
		if s.Line().Number == 0 {
			*s.Line() = b.line
		}
	}
	b.body = append(b.body, statements...)
}

// at makes pos the line of what is emitted, until the function that it returns is called.
func (b *builder) at(pos token.Pos) (restore func()) {
	outer, position := b.line, b.Position(pos)
	b.line = ir.Line{File: position.Filename, Number: position.Line}
	return func() { b.line = outer }
}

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
	if ir.Contains(body, func(e *ir.Exit) bool { return e.Label == label }) {
		b.emit(&ir.Block{Label: label, Body: body})
	} else {
		b.emit(body...)
	}
}

// choose emits a branch, or only the side that a constant condition takes. Either side may be nil.
func (b *builder) choose(cond ir.Expr, yes, no func()) {
	nothing := func() {}
	if yes == nil {
		yes = nothing
	}
	if no == nil {
		no = nothing
	}
	switch cond {
	case ir.True:
		yes()
	case ir.False:
		no()
	default:
		b.emit(&ir.If{Cond: cond, Then: b.capture(yes), Else: b.capture(no)})
	}
}

// site describes a fault on the current line.
func (b *builder) site(fault manifest.Fault, code string) *manifest.Site {
	const longest = 60
	if runes := []rune(code); len(runes) > longest {
		code = string(runes[:longest]) + "..."
	}
	return &manifest.Site{File: b.line.File, Line: b.line.Number, Fault: fault, Code: code}
}

// check leaves out the checks of package kernel, which none of its functions can fail. On a GPU, a kernel that
// cannot fail need not be waited for.
func (f *frame) check(index, limit ir.Expr, fault manifest.Fault, pos token.Pos, code ast.Expr) {
	if !ir.Within(index, limit) && f.pkg.PkgPath != source.KernelPath {
		defer f.at(pos)()
		f.emit(&ir.Check{Index: index, Limit: limit, Site: f.site(fault, types.ExprString(code))})
	}
}

// leaveToGo hands the member to the Go function if cond holds.
func (b *builder) leaveToGo(cond ir.Expr, why string) {
	b.choose(cond, func() { b.emit(ir.Fail(b.site(manifest.InGo, why))) }, nil)
}

// refuse notes code that cannot be compiled.
func (f *frame) refuse(pos token.Pos, what, alternative string) {
	f.refuseFor(pos, new(fmt.Sprintf("a kernel cannot use %s; %s", what, alternative)))
}

func (f *frame) refuseFor(pos token.Pos, cause *string) {
	f.emit(&ir.Refusal{Cause: cause, Pos: f.Position(pos), Within: f.pkg.PkgPath + "." + f.name})
}

// unknown returns a value for what has been refused.
func (b *builder) unknown(s *shape) (v value) {
	for _, l := range s.leaves() {
		v = append(v, b.let("t", &ir.Op{Code: ir.Unknown, T: l.t}, false))
	}
	return v
}

const usePlain = "do without it, or add the option plain"
