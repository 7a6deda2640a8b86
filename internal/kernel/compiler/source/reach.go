package source

import (
	"go/ast"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// depth says how much of a declaration is type-checked.
type depth uint8

const (
	// header is a function without its body.
	header depth = 1 << iota
	// shallow is a body without all that it names. That is enough to see what it does with a variable.
	shallow
	whole
)

// reach marks a declaration, and all that its names could mean, for type checking. Going by names alone
// marks too much at times, which only costs time.
func (p *Program) reach(decl Decl, wanted depth) {
	pkg := decl.File.Package
	if _, isFunc := decl.Node.(*ast.FuncDecl); isFunc && pkg.Opaque() {
		wanted = header
	}
	if pkg.reached[decl.Node]&(wanted|whole) != 0 {
		return
	}
	pkg.reached[decl.Node] |= wanted
	var visit func(ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.BlockStmt:
			return wanted == whole && !pkg.Opaque()
		case *ast.Ident:
			p.reachName(pkg, n.Name)
			p.reachName(p.imported(decl.File, "."), n.Name)
		case *ast.SelectorExpr:
			if qualifier, ok := n.X.(*ast.Ident); ok {
				p.reachName(p.imported(decl.File, qualifier.Name), n.Sel.Name)
			}
			p.reachMethods(n.Sel.Name)
			ast.Inspect(n.X, visit)
			return false
		}
		return true
	}
	if wanted != shallow {
		ast.Inspect(decl.Node, visit)
	}
}

func (p *Program) reachName(pkg *Package, name string) {
	if pkg == nil || name == "_" || name == "init" || !p.parse(pkg) || pkg.named[name] {
		return
	}
	pkg.named[name] = true
	switch {
	case pkg.PkgPath == "math" && ast.IsExported(name) && p.parse(p.packages[KernelPath]) && p.packages[KernelPath].Declares(name):
		p.reachName(p.packages[KernelPath], name)
	case pkg.PkgPath == "sort" || pkg.PkgPath == "errors":
		p.reachName(p.packages[supportPath], name)
	}
	p.reachRule(pkg, name)
	for _, decl := range pkg.byName[name] {
		p.reach(decl, whole)
		if general, ok := decl.Node.(*ast.GenDecl); ok && general.Tok == token.VAR && !pkg.Opaque() {
			p.reachMentions(pkg, name)
		}
	}
	// A type needs all its methods, to satisfy interfaces.
	for _, decl := range pkg.methods[name] {
		method := decl.Node.(*ast.FuncDecl).Name.Name
		if p.selectors[method] {
			p.reach(decl, whole)
		} else {
			p.waiting[method] = append(p.waiting[method], decl)
			p.reach(decl, header)
		}
	}
}

func (p *Program) reachMethods(name string) {
	if !p.selectors[name] {
		p.selectors[name] = true
		for _, decl := range p.waiting[name] {
			p.reach(decl, whole)
		}
	}
}

// reachMentions reaches all that could change a variable. An init function may have to be run.
func (p *Program) reachMentions(pkg *Package, name string) {
	for _, decl := range p.mentions(pkg, name) {
		if isInit(decl.Node) && decl.File.Package != p.Root {
			p.reach(decl, whole)
		} else {
			p.reach(decl, shallow)
		}
	}
}

// mentions returns the declarations that have a package's name in them, there and in the root package.
func (p *Program) mentions(pkg *Package, name string) []Decl {
	if pkg == p.Root || !ast.IsExported(name) {
		return pkg.withWord(name)
	}
	return slices.Concat(pkg.withWord(name), p.Root.withWord(name))
}

func (p *Package) withWord(word string) []Decl {
	if p.words == nil {
		p.words = map[string][]Decl{}
		for _, file := range p.Files {
			for _, node := range file.Syntax.Decls {
				for n := range ast.Preorder(node) {
					id, ok := n.(*ast.Ident)
					if !ok {
						continue
					}
					if decls := p.words[id.Name]; len(decls) == 0 || decls[len(decls)-1].Node != node {
						p.words[id.Name] = append(decls, Decl{file, node})
					}
				}
			}
		}
	}
	return p.words[word]
}

func isInit(node ast.Decl) bool {
	f, ok := node.(*ast.FuncDecl)
	return ok && f.Recv == nil && f.Name.Name == "init"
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

// These packages, and those below them, deal in I/O, goroutines or reflection.
var opaque = []string{
	"bufio", "context", "crypto", "encoding/gob", "encoding/json", "fmt", "internal/abi", "internal/godebug", "internal/race",
	"internal/reflectlite", "internal/runtime", "io", "log", "net", "os", "reflect", "runtime", "sync", "syscall", "testing", "time",
	"C", module + "/pjrt", module + "/xlaffi", module + "/internal",
}

// Opaque reports whether the package's functions are never compiled, so that their bodies need not be read.
func (p *Package) Opaque() bool {
	within := func(path string) bool { return p.PkgPath == path || strings.HasPrefix(p.PkgPath, path+"/") }
	return !p.root && !p.Own() && !within(module+"/pjrt/dtype") && slices.ContainsFunc(opaque, within)
}

// Errorf is the full name of pjrt.Errorf, which gives a kernel's error its status code.
const Errorf = module + "/pjrt.Errorf"

// Own reports whether the package is one of the generator's two: kernel, or the support for what Go's run time does.
func (p *Package) Own() bool { return p.PkgPath == KernelPath || p.PkgPath == supportPath }
