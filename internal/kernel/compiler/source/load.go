// Package source loads the Go code that the generator translates, and reads its directives.
package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const (
	// KernelPath is the package with the math functions.
	KernelPath = "github.com/xlacall/xlacall/xlaffi/kernel"
	// RunTimePath is the package that generated code calls.
	RunTimePath = KernelPath + "/generated"
	// GeneratedFile is the Go file that the generator writes.
	GeneratedFile = GeneratedPrefix + ".go"
	// GeneratedPrefix starts the name of each file that it writes.
	GeneratedPrefix = "kernels_gen"
)

// Program is a package's directives with the code that they can reach, type-checked.
//
// The rest of the package is only parsed, and nothing is compiled. So the package may use names that are
// not generated yet, or hold generated code that no longer builds.
type Program struct {
	Fset       *token.FileSet
	Info       *types.Info
	Root       *Package
	Directives []*Directive

	packages   map[string]*Package
	files      map[string]*File
	selectors  map[string]bool
	decls      map[types.Object]Decl
	typeErrors []types.Error
}

// Package is a Go package, of which only the declarations that kernels can reach are checked.
type Package struct {
	*packages.Package
	Files []*File

	byName  map[string][]Decl
	methods map[string][]Decl
	reached map[ast.Decl]bool
	parsed  bool
}

// File is a Go file.
type File struct {
	Package *Package
	Name    string // without the folder
	Text    []byte
	Syntax  *ast.File
}

// Decl is a declaration at the top of a file.
type Decl struct {
	File *File
	Node ast.Decl
}

// Standard reports whether the package is part of Go.
func (p *Package) Standard() bool {
	return p.Module == nil && !strings.Contains(strings.Split(p.PkgPath, "/")[0], ".")
}

// Declares reports whether the package has that name at its top level.
func (p *Package) Declares(name string) bool { return p.byName[name] != nil }

// Load reads the package in dir.
func Load(ctx context.Context, dir string) (*Program, error) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedDeps | packages.NeedModule
	// Without cgo the go command would leave out the files that import "C".
	config := &packages.Config{Context: ctx, Dir: dir, Mode: mode, Env: append(os.Environ(), "CGO_ENABLED=1")}
	roots, err := packages.Load(config, ".", KernelPath, RunTimePath)
	if err != nil {
		return nil, fmt.Errorf("list the package: %w", err)
	}
	p := &Program{
		Fset: token.NewFileSet(),
		Info: &types.Info{
			Types:      map[ast.Expr]types.TypeAndValue{},
			Instances:  map[*ast.Ident]types.Instance{},
			Defs:       map[*ast.Ident]types.Object{},
			Uses:       map[*ast.Ident]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		packages:  map[string]*Package{},
		files:     map[string]*File{},
		selectors: map[string]bool{},
		decls:     map[types.Object]Decl{},
	}
	for listed := range packages.Postorder(roots) {
		p.packages[listed.PkgPath] = &Package{Package: listed, reached: map[ast.Decl]bool{}}
	}
	for _, root := range roots {
		if len(root.GoFiles) == 0 {
			return nil, listingError(root)
		}
		if root.PkgPath != KernelPath && root.PkgPath != RunTimePath {
			p.Root = p.packages[root.PkgPath]
		}
	}
	if p.Root == nil {
		return nil, errors.New("package kernel cannot hold kernels itself")
	}
	if err := p.checkRunTime(); err != nil {
		return nil, err
	}
	if err := p.parse(p.Root); err != nil {
		return nil, err
	}
	if p.Directives, err = p.readDirectives(); err != nil {
		return nil, err
	}
	for _, d := range p.Directives {
		if err := p.reach(Decl{d.File, d.Func}); err != nil {
			return nil, err
		}
	}
	p.typeCheck(p.packages[KernelPath])
	p.typeCheck(p.Root)
	return p, nil
}

// checkRunTime finds a module that package kernel needs and go.sum lacks, which would give false type errors.
func (p *Program) checkRunTime() error {
	for needed := range packages.Postorder([]*packages.Package{p.packages[RunTimePath].Package}) {
		if len(needed.GoFiles) == 0 && len(needed.Errors) > 0 {
			return fmt.Errorf("generated code needs %s, which go.mod and go.sum do not provide yet; run: go get %s", needed.ID, RunTimePath)
		}
	}
	return nil
}

func listingError(p *packages.Package) error {
	cause := "it has no Go files"
	if len(p.Errors) > 0 {
		cause = p.Errors[0].Msg
	}
	if p.ID == KernelPath || p.ID == RunTimePath {
		return fmt.Errorf("generated code needs %s; run go get on it: %s", p.ID, cause)
	}
	return fmt.Errorf("list the package: %s", cause)
}

func (p *Program) parse(pkg *Package) error {
	if pkg.parsed {
		return nil
	}
	pkg.parsed, pkg.byName, pkg.methods = true, map[string][]Decl{}, map[string][]Decl{}
	for _, path := range slices.Sorted(slices.Values(pkg.GoFiles)) {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if name := filepath.Base(path); name == GeneratedFile || strings.HasPrefix(name, GeneratedPrefix) && bytes.HasPrefix(text, []byte("// Code generated by xlacall")) {
			continue
		}
		syntax, err := parser.ParseFile(p.Fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		file := &File{Package: pkg, Name: filepath.Base(path), Text: text, Syntax: syntax}
		pkg.Files = append(pkg.Files, file)
		p.files[path] = file
		for _, node := range syntax.Decls {
			index := pkg.byName
			if f, ok := node.(*ast.FuncDecl); ok && f.Recv != nil {
				index = pkg.methods
			}
			for _, name := range declared(node) {
				index[name.Name] = append(index[name.Name], Decl{file, node})
			}
		}
	}
	return nil
}

func declared(node ast.Decl) (names []*ast.Ident) {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return []*ast.Ident{node.Name}
	case *ast.GenDecl:
		for _, spec := range node.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, spec.Name)
			case *ast.ValueSpec:
				names = append(names, spec.Names...)
			}
		}
	}
	return names
}

// Import implements [types.Importer].
func (p *Program) Import(path string) (*types.Package, error) {
	pkg := p.packages[path]
	switch {
	case path == "unsafe":
		return types.Unsafe, nil
	case pkg == nil:
		return nil, errors.New("it is not listed")
	case pkg.Name == "":
		return nil, listingError(pkg.Package)
	}
	return p.typeCheck(pkg), nil
}

func (p *Program) typeCheck(pkg *Package) *types.Package {
	if pkg.Types != nil {
		return pkg.Types
	}
	pkg.Types = types.NewPackage(pkg.PkgPath, pkg.Name)
	var files []*ast.File
	for _, file := range pkg.Files {
		pruned := *file.Syntax
		pruned.Decls = slices.DeleteFunc(slices.Clone(pruned.Decls), func(node ast.Decl) bool {
			general, ok := node.(*ast.GenDecl)
			return !pkg.reached[node] && (!ok || general.Tok != token.IMPORT)
		})
		files = append(files, &pruned)
	}
	config := &types.Config{
		Importer:         p,
		Sizes:            types.SizesFor("gc", "amd64"),
		IgnoreFuncBodies: pkg.Standard(),
		Error: func(err error) {
			if typeErr, ok := errors.AsType[types.Error](err); ok {
				p.typeErrors = append(p.typeErrors, typeErr)
			}
		},
	}
	_ = types.NewChecker(config, p.Fset, pkg.Types, p.Info).Files(files) // TypeErrors has the errors that matter.
	for _, file := range pkg.Files {
		for _, node := range file.Syntax.Decls {
			for _, name := range declared(node) {
				if object := p.Info.Defs[name]; object != nil {
					p.decls[object] = Decl{file, node}
				}
			}
		}
	}
	return pkg.Types
}

// DeclOf returns the declaration of an object at the top level of a package, or of a method.
func (p *Program) DeclOf(object types.Object) (Decl, bool) {
	if f, ok := object.(*types.Func); ok {
		object = f.Origin()
	}
	decl, ok := p.decls[object]
	return decl, ok
}

// KernelFunc returns the function of package kernel that stands for the one of that name in package math.
func (p *Program) KernelFunc(name string) *types.Func {
	f, _ := p.packages[KernelPath].Types.Scope().Lookup(name).(*types.Func)
	if f == nil || f.Signature().TypeParams().Len() != 1 {
		return nil
	}
	return f
}

// TypeErrors returns what Go itself objects to in a declaration, or in an import that it uses.
func (p *Program) TypeErrors(decl Decl) (errs []error) {
	within := func(pos token.Pos, node ast.Node) bool { return node.Pos() <= pos && pos < node.End() }
	var broken []ast.Node
	ast.Inspect(decl.Node, func(n ast.Node) bool {
		if id, ok := n.(*ast.Ident); ok {
			if name, ok := p.Info.Uses[id].(*types.PkgName); ok {
				for _, spec := range decl.File.Syntax.Imports {
					if within(name.Pos(), spec) && !slices.Contains(broken, ast.Node(spec)) {
						broken = append(broken, spec)
					}
				}
			}
		}
		return true
	})
	for _, err := range p.typeErrors {
		if within(err.Pos, decl.Node) || !err.Soft && slices.ContainsFunc(broken, func(n ast.Node) bool { return within(err.Pos, n) }) {
			errs = append(errs, p.Errorf(err.Pos, "%s", err.Msg))
		}
	}
	return errs
}

// Position returns a position whose file name is the same on every machine: bare in the root package, and
// after the import path elsewhere.
func (p *Program) Position(pos token.Pos) token.Position {
	position := p.Fset.PositionFor(pos, false)
	if file := p.files[position.Filename]; file != nil {
		position.Filename = file.Name
		if file.Package != p.Root {
			position.Filename = file.Package.PkgPath + "/" + file.Name
		}
	}
	return position
}

// Errorf returns an error that starts with a file, line and column.
func (p *Program) Errorf(pos token.Pos, format string, args ...any) error {
	return fmt.Errorf("%v: %s", p.Position(pos), fmt.Sprintf(format, args...))
}
