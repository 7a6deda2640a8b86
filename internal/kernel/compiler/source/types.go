package source

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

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
		pruned.Decls = nil
		for _, node := range file.Syntax.Decls {
			if general, ok := node.(*ast.GenDecl); pkg.reached[node] == 0 && (!ok || general.Tok != token.IMPORT) {
				continue
			}
			if f, ok := node.(*ast.FuncDecl); ok && pkg.reached[node] == header {
				node = &ast.FuncDecl{Recv: f.Recv, Name: f.Name, Type: f.Type}
			}
			pruned.Decls = append(pruned.Decls, node)
		}
		files = append(files, &pruned)
	}
	config := &types.Config{
		Importer:         p,
		Sizes:            types.SizesFor("gc", "amd64"),
		IgnoreFuncBodies: pkg.Opaque(),
		FakeImportC:      true,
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
	if f == nil || !f.Exported() || f.Signature().TypeParams().Len() != 1 {
		return nil
	}
	return f
}

// Support returns a function of package support, or nil.
func (p *Program) Support(name string) *types.Func {
	f, _ := p.packages[supportPath].Types.Scope().Lookup(name).(*types.Func)
	return f
}

// TypeErrors returns what Go itself objects to in a declaration, and in the imports, constants, types and variables
// that it uses.
func (p *Program) TypeErrors(decl Decl) (errs []error) {
	seen := map[ast.Decl]bool{decl.Node: true}
	for queue := []Decl{decl}; len(queue) > 0 && errs == nil; queue = queue[1:] {
		if queue[0].File.Package.Opaque() {
			continue
		}
		errs = p.ownErrors(queue[0])
		for n := range ast.Preorder(queue[0].Node) {
			id, _ := n.(*ast.Ident)
			used, ok := p.decls[p.Info.Uses[id]]
			if _, general := used.Node.(*ast.GenDecl); ok && general && !seen[used.Node] && !used.File.Package.Standard() {
				seen[used.Node], queue = true, append(queue, used)
			}
		}
	}
	return errs
}

func (p *Program) ownErrors(decl Decl) (errs []error) {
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
		if err.Soft && strings.Contains(err.Msg, "missing function body") {
			continue
		}
		if within(err.Pos, decl.Node) || !err.Soft && slices.ContainsFunc(broken, func(n ast.Node) bool { return within(err.Pos, n) }) {
			errs = append(errs, p.Errorf(err.Pos, "%s", err.Msg))
		}
	}
	return errs
}
