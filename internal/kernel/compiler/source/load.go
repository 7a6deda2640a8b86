// Package source loads the Go code that the generator translates, and reads its directives.
package source

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/xlacall/xlacall"
	// KernelPath is the package with the math functions.
	KernelPath = module + "/xlaffi/kernel"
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

	config    *packages.Config
	packages  map[string]*Package
	files     map[string]*File
	selectors map[string]bool
	// waiting has, by name, the methods of reached types that no selector has named so far.
	waiting    map[string][]Decl
	decls      map[types.Object]Decl
	typeErrors []types.Error
	// err is why a file could not be read.
	err error
}

// Package is a Go package, of which only the declarations that kernels can reach are checked.
type Package struct {
	*packages.Package
	Files []*File

	root bool
	// These find declarations by their own name, by their receiver's, and by any name in them.
	byName, methods, words map[string][]Decl
	named                  map[string]bool
	reached                map[ast.Decl]depth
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

// Published reports whether the package is Go's own, or has a version, so that it cannot be edited.
func (p *Package) Published() bool {
	return p.Standard() || p.Module != nil && p.Module.Version != "" && (p.Module.Replace == nil || p.Module.Replace.Version != "")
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
			Implicits:  map[ast.Node]types.Object{},
			Selections: map[*ast.SelectorExpr]*types.Selection{},
		},
		config:    config,
		waiting:   map[string][]Decl{},
		packages:  map[string]*Package{},
		files:     map[string]*File{},
		selectors: map[string]bool{},
		decls:     map[types.Object]Decl{},
	}
	p.add(roots)
	p.add([]*packages.Package{{ID: supportPath, PkgPath: supportPath, Name: "support"}})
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
	if p.Root.root = true; !p.parse(p.Root) {
		return nil, p.err
	}
	if p.Directives, err = p.readDirectives(); err != nil {
		return nil, err
	}
	for _, d := range p.Directives {
		if d.Plain {
			p.reach(Decl{d.File, d.Func}, header)
		} else {
			p.reach(Decl{d.File, d.Func}, whole)
		}
	}
	for _, name := range []string{"Grow", "Quotient", "Compare", "Join", "Encode", "Decode"} {
		p.reachName(p.packages[supportPath], name)
	}
	if p.err != nil {
		return nil, p.err
	}
	p.typeCheck(p.packages[supportPath])
	p.typeCheck(p.packages[KernelPath])
	p.typeCheck(p.Root)
	return p, nil
}

func (p *Program) add(roots []*packages.Package) {
	for listed := range packages.Postorder(roots) {
		if p.packages[listed.PkgPath] == nil {
			p.packages[listed.PkgPath] = &Package{Package: listed, reached: map[ast.Decl]depth{}}
		}
	}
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

// Position returns a position whose file name is the same on every machine: bare in the root package, and
// after the import path elsewhere.
func (p *Program) Position(pos token.Pos) token.Position {
	position := p.Fset.PositionFor(pos, false)
	if file := p.files[position.Filename]; file != nil {
		position.Filename = file.Name
		if file.Package.PkgPath == supportPath {
			position.Filename = KernelPath + "/" + file.Name
		} else if file.Package != p.Root {
			position.Filename = file.Package.PkgPath + "/" + file.Name
		}
	}
	return position
}

// SharesLoopVariables reports whether the code at pos is for Go before 1.22, where all iterations have the same ones.
func (p *Program) SharesLoopVariables(pos token.Pos) bool {
	file := p.files[p.Fset.File(pos).Name()]
	language := file.Syntax.GoVersion
	if m := file.Package.Module; language == "" && m != nil {
		language = "go" + m.GoVersion
	}
	return language != "" && version.Compare(language, "go1.22") < 0
}

// Errorf returns an error that starts with a file, line and column.
func (p *Program) Errorf(pos token.Pos, format string, args ...any) error {
	return fmt.Errorf("%v: %s", p.Position(pos), fmt.Sprintf(format, args...))
}
