package source

import (
	_ "embed"
	"go/ast"
	"go/parser"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const supportPath = module + "/internal/kernel/compiler/source/support"

// The text is in the command, since a module that vendors its dependencies would lack it.
//
//go:embed support/support.go
var supportText []byte

// parse reads a package on the first call, and reports whether all has gone well so far.
func (p *Program) parse(pkg *Package) bool {
	if pkg.byName != nil {
		return p.err == nil
	}
	pkg.byName, pkg.methods, pkg.named = map[string][]Decl{}, map[string][]Decl{}, map[string]bool{}
	if pkg.PkgPath == supportPath {
		p.parseFile(pkg, "support.go", supportText)
	}
	if pkg.HasAssembly() && !pkg.Standard() && !pkg.Opaque() && pkg != p.Root {
		p.preferGo(pkg)
	}
	for _, path := range slices.Sorted(slices.Values(pkg.GoFiles)) {
		if filepath.Base(path) == GeneratedFile {
			continue
		}
		if text, err := os.ReadFile(path); err != nil {
			p.err = err
		} else {
			p.parseFile(pkg, path, text)
		}
	}
	return p.err == nil
}

// HasAssembly reports whether some of the package is written for one processor or another.
func (p *Package) HasAssembly() bool {
	return slices.ContainsFunc(slices.Concat(p.OtherFiles, p.IgnoredFiles), func(name string) bool { return strings.HasSuffix(name, ".s") })
}

// preferGo lists a package again, with the tags by which libraries give Go in the place of their assembly.
func (p *Program) preferGo(pkg *Package) {
	config := *p.config
	config.BuildFlags = []string{"-tags=purego,noasm,safe"}
	roots, err := packages.Load(&config, pkg.PkgPath)
	if err != nil {
		p.err = err
		return
	}
	p.add(roots)
	pkg.GoFiles = roots[0].GoFiles
}

func (p *Program) parseFile(pkg *Package, path string, text []byte) {
	syntax, err := parser.ParseFile(p.Fset, path, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		p.err = err
		return
	}
	file := &File{Package: pkg, Name: filepath.Base(path), Text: text, Syntax: syntax}
	pkg.Files = append(pkg.Files, file)
	p.files[path] = file
	for _, node := range syntax.Decls {
		if f, ok := node.(*ast.FuncDecl); ok && f.Recv != nil {
			receiver := firstName(f.Recv)
			pkg.methods[receiver] = append(pkg.methods[receiver], Decl{file, node})
			continue
		}
		for _, name := range declared(node) {
			pkg.byName[name.Name] = append(pkg.byName[name.Name], Decl{file, node})
		}
	}
}

// firstName returns the name of a receiver's type.
func firstName(receiver *ast.FieldList) string {
	for _, field := range receiver.List {
		for n := range ast.Preorder(field.Type) {
			if id, ok := n.(*ast.Ident); ok {
				return id.Name
			}
		}
	}
	return ""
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
