package source

import (
	"errors"
	"go/ast"
	"maps"
	"slices"
	"strconv"
)

// reach marks a declaration, and all that its names could mean, for type checking. Going by names alone
// marks too much at times, which only costs time.
func (p *Program) reach(decl Decl) error {
	pkg := decl.File.Package
	if pkg.reached[decl.Node] {
		return nil
	}
	pkg.reached[decl.Node] = true
	var errs []error
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt:
			return !pkg.Standard()
		case *ast.Ident:
			errs = append(errs, p.reachName(pkg, n.Name), p.reachName(p.imported(decl.File, "."), n.Name))
		case *ast.SelectorExpr:
			if qualifier, ok := n.X.(*ast.Ident); ok {
				errs = append(errs, p.reachName(p.imported(decl.File, qualifier.Name), n.Sel.Name))
			}
			errs = append(errs, p.reachMethods(n.Sel.Name))
			ast.Inspect(n.X, visit)
			return false
		case *ast.InterfaceType:
			for _, method := range n.Methods.List {
				for _, name := range method.Names {
					errs = append(errs, p.reachMethods(name.Name))
				}
			}
		}
		return true
	}
	ast.Inspect(decl.Node, visit)
	return errors.Join(errs...)
}

func (p *Program) reachName(pkg *Package, name string) error {
	if pkg == nil || name == "_" || name == "init" {
		return nil
	}
	var decls []Decl
	if !pkg.parsed {
		if err := p.parse(pkg); err != nil {
			return err
		}
		for _, selector := range slices.Sorted(maps.Keys(p.selectors)) {
			decls = append(decls, pkg.methodsNamed(selector)...)
		}
	}
	if pkg.PkgPath == "math" && ast.IsExported(name) {
		if err := p.reachName(p.packages[KernelPath], name); err != nil {
			return err
		}
	}
	return p.reachAll(append(decls, pkg.byName[name]...))
}

func (p *Program) reachMethods(name string) error {
	if p.selectors[name] {
		return nil
	}
	p.selectors[name] = true
	var decls []Decl
	for _, pkg := range p.packages {
		decls = append(decls, pkg.methodsNamed(name)...)
	}
	return p.reachAll(decls)
}

// methodsNamed leaves out Go's own methods and the run time's, which no kernel can call.
func (p *Package) methodsNamed(name string) []Decl {
	if p.Standard() || p.PkgPath == KernelPath && ast.IsExported(name) {
		return nil
	}
	return p.methods[name]
}

func (p *Program) reachAll(decls []Decl) error {
	for _, decl := range decls {
		if err := p.reach(decl); err != nil {
			return err
		}
	}
	return nil
}

// imported returns the package that a file imports under a name, or nil.
func (p *Program) imported(file *File, name string) *Package {
	for _, spec := range file.Syntax.Imports {
		path, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		pkg := p.packages[path]
		if pkg != nil && path != "unsafe" && (spec.Name == nil && pkg.Name == name || spec.Name != nil && spec.Name.Name == name) {
			return pkg
		}
	}
	return nil
}
