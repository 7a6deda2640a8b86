package fresh

import (
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/digest"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// uses is all that the compiled declarations depend on.
type uses struct {
	*source.Program
	compiled map[ast.Decl]bool
	live     []manifest.Variable
	parts    map[*source.File][]digest.Part
	visited  map[types.Object]bool

	// files has the digest of each part that is used, by its key.
	files map[*source.File]map[string]string
	// builtins has the predeclared names that each package uses.
	builtins map[*source.Package]map[string]bool
	// constants are the variables that were compiled as constants.
	constants []variable
	members
}

// variable is a package variable that was compiled as a constant.
type variable struct {
	*types.Var
	file      *source.File
	setByInit bool
	// digest is that of its value, if a literal of constants gives it.
	digest string
}

func findUses(p *source.Program, compiled []source.Decl, live []manifest.Variable) *uses {
	u := &uses{
		Program: p, live: live, compiled: map[ast.Decl]bool{}, parts: map[*source.File][]digest.Part{}, visited: map[types.Object]bool{},
		files: map[*source.File]map[string]string{}, builtins: map[*source.Package]map[string]bool{},
	}
	var functions []*ast.FuncDecl
	for _, decl := range compiled {
		u.compiled[decl.Node] = true
		if f, ok := decl.Node.(*ast.FuncDecl); ok {
			functions = append(functions, f)
		}
	}
	// The directive and the type of a function matter even if it is not compiled.
	for _, d := range p.Directives {
		functions = append(functions, d.Func)
	}
	for _, f := range functions {
		u.object(p.Info.Defs[f.Name])
	}
	u.useAssertedMethods()
	return u
}

// object uses the declaration of an object, if it has one at the top of a file.
func (u *uses) object(object types.Object) {
	if f, ok := object.(*types.Func); ok {
		object = f.Origin()
	}
	decl, ok := u.DeclOf(object)
	if !ok || u.visited[object] {
		return
	}
	u.visited[object] = true
	file, compiled := decl.File, u.compiled[decl.Node]
	switch object.(type) {
	case *types.Const, *types.Func:
		// Such as math.Pi or pjrt.Errorf: the C holds none of their code, and the user cannot change them.
		if !compiled && (file.Package.Standard() || file.Package.Opaque()) {
			return
		}
	}
	if u.parts[file] == nil {
		u.parts[file] = digest.Parts(file.Syntax)
		u.files[file] = map[string]string{}
		u.part(file, u.parts[file][0])
	}
	switch object := object.(type) {
	case *types.Var:
		if compiled = compiled && !u.isLive(object); compiled {
			u.constants = append(u.constants, u.describe(object))
		}
	case *types.TypeName:
		u.noteType(object.Type())
	}
	// Of a function or a variable that is not compiled, only the type matters.
	var used digest.Part
	for _, part := range u.parts[file] {
		if part.Name != nil && part.Name.Pos() == object.Pos() && (!part.TypeOnly || !compiled) {
			used = part
		}
	}
	u.part(file, used)
}

func (u *uses) isLive(v *types.Var) bool {
	return slices.ContainsFunc(u.live, func(live manifest.Variable) bool {
		return live.Name == v.Name() && (live.Package == v.Pkg().Path() || live.Package == "" && v.Pkg() == u.Root.Types)
	})
}

func (u *uses) describe(object *types.Var) variable {
	described, _ := u.VariableOf(object) // It was compiled, so Go code gives it its value.
	v := variable{Var: object, file: described.Decl.File, setByInit: len(described.Inits) > 0}
	var value ast.Expr
	if spec := described.Spec; len(spec.Values) > 0 {
		i := slices.IndexFunc(spec.Names, func(name *ast.Ident) bool { return name.Pos() == object.Pos() })
		value = spec.Values[min(i, len(spec.Values)-1)]
	}
	if sum, ok := literalDigest(u.Info, 0, object.Type(), value); ok && !v.setByInit {
		v.digest = strconv.FormatUint(sum, 16)
	}
	return v
}

func (u *uses) part(file *source.File, part digest.Part) {
	u.files[file][part.Key] = part.Digest(u.Fset.File(file.Syntax.Package), file.Text)
	for _, node := range part.Nodes {
		for n := range ast.Preorder(node) {
			u.noteMembers(n)
			if id, ok := n.(*ast.Ident); ok && u.Info.Uses[id] != nil {
				u.name(file, u.Info.Uses[id])
			}
		}
	}
}

// name uses what a name in a file means.
func (u *uses) name(file *source.File, object types.Object) {
	if object.Parent() == types.Universe {
		if u.builtins[file.Package] == nil {
			u.builtins[file.Package] = map[string]bool{}
		}
		u.builtins[file.Package][object.Name()] = true
		return
	}
	for _, spec := range file.Syntax.Imports {
		_, isImport := object.(*types.PkgName)
		named := isImport && spec.Pos() <= object.Pos() && object.Pos() < spec.End()
		dotted := spec.Name != nil && spec.Name.Name == "." && object.Pkg() != nil && object.Pkg().Path() == strings.Trim(spec.Path.Value, "\"`")
		if named || dotted {
			u.files[file][digest.ImportKey(spec)] = ""
		}
	}
	u.object(object)
}
