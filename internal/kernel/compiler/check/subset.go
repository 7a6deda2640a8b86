// Package check decides whether the functions that have directives are in the subset of Go that can be
// compiled, and matches their parameters with the directives.
package check

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

// maxElements bounds a local array, which lives on a C stack or in a GPU thread's memory.
const maxElements = 4096

// Result is a program that has passed.
type Result struct {
	Kernels []*Kernel
	// Compiled has the functions that the kernels call.
	Compiled []source.Decl
}

type checker struct {
	*source.Program
	Result
	errs    []error
	visited map[ast.Decl]bool
	calling []*ast.FuncDecl
	refused map[token.Position]bool // by line, since one mistake shows in several expressions
}

// Program checks p, and reports every line that is wrong.
func Program(p *source.Program) (*Result, error) {
	c := &checker{Program: p, visited: map[ast.Decl]bool{}, refused: map[token.Position]bool{}}
	for _, d := range p.Directives {
		if !d.Plain {
			c.declaration(source.Decl{File: d.File, Node: d.Func}, d.Pos)
		}
	}
	if len(c.errs) == 0 {
		for _, d := range p.Directives {
			c.kernel(d)
		}
	}
	return &c.Result, errors.Join(c.errs...)
}

func (c *checker) errorf(pos token.Pos, format string, args ...any) {
	line := c.Position(pos)
	line.Offset, line.Column = 0, 0
	if !c.refused[line] {
		c.refused[line] = true
		c.errs = append(c.errs, c.Errorf(pos, format, args...))
	}
}

func (c *checker) refuse(n ast.Node, what, alternative string) {
	c.errorf(n.Pos(), "a kernel cannot use %s; %s", what, alternative)
}

// declaration checks something that a kernel uses at pos.
func (c *checker) declaration(decl source.Decl, pos token.Pos) {
	if c.visited[decl.Node] || decl.File.Package.Standard() {
		return
	}
	c.visited[decl.Node] = true
	if errs := c.TypeErrors(decl); errs != nil {
		c.errs = append(c.errs, errs...)
		return
	}
	f, isFunc := decl.Node.(*ast.FuncDecl)
	if !isFunc {
		c.dependencies(decl.Node)
		return
	}
	c.calling, c.Compiled = append(c.calling, f), append(c.Compiled, decl)
	defer func() { c.calling = c.calling[:len(c.calling)-1] }()
	if f.Body == nil {
		c.errorf(pos, "a kernel cannot use %s, which has no body in Go; write it in Go", f.Name)
		return
	}
	signature := c.Info.Defs[f.Name].Type().(*types.Signature)
	if signature.Variadic() {
		c.refuse(f.Name, "a variadic function", "take a slice or an array")
	}
	variables := slices.AppendSeq(slices.Collect(signature.Params().Variables()), signature.Results().Variables())
	if signature.Recv() != nil {
		variables = append(variables, signature.Recv())
	}
	for _, v := range variables {
		c.valueType(v.Type(), v.Pos())
	}
	ast.Inspect(f.Body, c.node)
	c.dependencies(f)
}

// dependencies checks the constants and types that n names.
func (c *checker) dependencies(n ast.Node) {
	ast.Inspect(n, func(n ast.Node) bool {
		id, ok := n.(*ast.Ident)
		if !ok {
			return true
		}
		switch object := c.Info.Uses[id].(type) {
		case *types.Const, *types.TypeName, *types.Var:
			// A changed constraint cannot change a result, and a refused line has its error.
			decl, ok := c.DeclOf(object)
			if ok && (decl.File.Package == c.Root || !types.IsInterface(object.Type())) && len(c.errs) == 0 {
				c.declaration(decl, id.Pos())
			}
		}
		return true
	})
}

func (c *checker) node(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.GoStmt:
		c.refuse(n, "a go statement", "the members of the batch, or the indices of a launch, run in parallel already")
	case *ast.DeferStmt:
		c.refuse(n, "defer", "make the call before each return")
	case *ast.SelectStmt, *ast.SendStmt:
		c.refuse(n, "channels", "use them in a handler that launches the kernel")
	case *ast.TypeSwitchStmt, *ast.TypeAssertExpr:
		c.refuse(n, "a type switch or assertion", "write a function for each type")
	case *ast.BranchStmt:
		if n.Tok == token.GOTO {
			c.refuse(n, "goto", "use break or continue with a label")
		}
	case *ast.TypeSpec:
	case *ast.GenDecl:
		return n.Tok == token.VAR
	case *ast.FuncLit:
		c.refuse(n, "a function literal", "declare the function at the top level")
	case ast.Expr:
		return c.expression(n)
	default:
		return true
	}
	return false
}

// expression checks e, and reports whether its parts are left to check.
func (c *checker) expression(e ast.Expr) bool {
	tv := c.Info.Types[e]
	if tv.IsType() {
		return false
	}
	if call, ok := e.(*ast.CallExpr); ok && tv.Value == nil {
		c.call(call)
		return false
	}
	if t := c.Info.TypeOf(e); t != nil && !c.valueType(t, e.Pos()) || tv.Value != nil {
		return false
	}
	switch e := e.(type) {
	case *ast.Ident:
		v, isVar := c.Info.Uses[e].(*types.Var)
		if isVar && v.Parent() == v.Pkg().Scope() && v.Pkg().Path() != source.KernelPath {
			c.refuse(e, "the package variable "+e.Name, "make it a constant, a local variable or a parameter")
		}
	case *ast.SelectorExpr:
		if c.Info.Selections[e] == nil {
			c.expression(e.Sel)
		} else {
			ast.Inspect(e.X, c.node)
		}
		return false
	}
	return true
}

var builtinAlternatives = map[string]string{
	"make":    "declare an array of a fixed size, or take a slice as a parameter",
	"new":     "declare a variable",
	"append":  "write to a slice that is long enough, by index",
	"panic":   "return a value that marks the failure, such as NaN, or check in a handler that launches the kernel",
	"print":   "call the function from Go to debug it",
	"println": "call the function from Go to debug it",
}

func (c *checker) call(call *ast.CallExpr) {
	args := call.Args
	switch callee := CalleeOf(c.Program, call); {
	case callee.Conversion:
		c.valueType(c.Info.TypeOf(call), call.Pos())
	case strings.HasPrefix(callee.Native, "kernel.Atomic"):
		element := AtomicElement(call)
		if element == nil || !isSlice(c.Info.TypeOf(element.X)) {
			c.refuse(call, "this address in an atomic operation", "give the address of a slice's element, as in &bins[k]")
			return
		}
		args = []ast.Expr{element, args[1]}
	case callee.Native != "":
	case callee.Func != nil && c.translatable(call, callee.Func):
		if method, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok && c.Info.Selections[method] != nil {
			ast.Inspect(method.X, c.node)
		}
	default:
		name := types.ExprString(call.Fun)
		alternative, ok := builtinAlternatives[name]
		if !ok {
			alternative = "call, by name, functions of your own, of package kernel, or the usual ones of math and math/bits"
		}
		c.refuse(call, name, alternative)
		return
	}
	for _, arg := range args {
		ast.Inspect(arg, c.node)
	}
}

func (c *checker) translatable(call *ast.CallExpr, f *types.Func) bool {
	decl, ok := c.DeclOf(f)
	if !ok {
		return false
	}
	if slices.Contains(c.calling, decl.Node.(*ast.FuncDecl)) {
		c.refuse(call, "recursion", "write "+f.Name()+" as a loop")
	}
	c.declaration(decl, call.Pos())
	return true
}

// AtomicElement returns the element whose address is an atomic operation's first argument, or nil.
func AtomicElement(call *ast.CallExpr) *ast.IndexExpr {
	if address, ok := ast.Unparen(call.Args[0]).(*ast.UnaryExpr); ok && address.Op == token.AND {
		element, _ := ast.Unparen(address.X).(*ast.IndexExpr)
		return element
	}
	return nil
}

func isSlice(t types.Type) bool {
	_, ok := t.Underlying().(*types.Slice)
	return ok
}

func (c *checker) valueType(t types.Type, pos token.Pos) bool {
	what, alternative := problem(t, false)
	if what == "" && elements(t) > maxElements {
		what, alternative = fmt.Sprintf("an array of more than %d numbers", maxElements), "take a slice as a parameter"
	}
	if what != "" {
		c.errorf(pos, "a kernel cannot use %s; %s", what, alternative)
	}
	return what == ""
}

// problem says what keeps values of type t out of the subset, if anything does.
func problem(t types.Type, inArray bool) (what, alternative string) {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return "", ""
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		switch {
		case t.Info()&types.IsString != 0:
			return "strings", "use integer constants"
		case t.Info()&types.IsComplex != 0:
			return "complex numbers", "use a struct of two floats"
		case t.Kind() == types.UntypedNil:
			return "nil", "use an empty slice, and test its length"
		case t.Kind() == types.UnsafePointer:
			return "pointers", "pass and return values, or use a slice"
		}
	case *types.Array:
		return problem(t.Elem(), true)
	case *types.Struct:
		for field := range t.Fields() {
			if what, alternative = problem(field.Type(), inArray); what != "" {
				break
			}
		}
	case *types.Slice:
		switch t.Elem().Underlying().(type) {
		case *types.Array, *types.Struct, *types.Slice:
			return "a slice of " + types.TypeString(t.Elem(), (*types.Package).Name), "use one slice of numbers, and compute the index"
		}
		if inArray {
			return "an array of slices", "use one slice, and compute the index"
		}
		return problem(t.Elem(), false)
	case *types.Pointer:
		return "pointers", "pass and return values, or use a slice"
	case *types.Map:
		return "a map", "use an array or a slice"
	case *types.Chan:
		return "channels", "use them in a handler that launches the kernel"
	case *types.Signature:
		return "a function as a value", "call it by its name"
	case *types.Interface:
		return "an interface", "use a number, or a type parameter"
	}
	return what, alternative
}

func elements(t types.Type) (n int64) {
	switch t := t.Underlying().(type) {
	case *types.Array:
		return min(t.Len(), maxElements+1) * min(elements(t.Elem()), maxElements+1)
	case *types.Struct:
		for field := range t.Fields() {
			n += elements(field.Type())
		}
		return n
	}
	return 1
}
