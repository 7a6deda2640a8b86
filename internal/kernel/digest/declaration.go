// Package digest identifies what compiled code was made from. The generator records its results, and the run
// time computes them again to see whether the code is stale.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/scanner"
	"go/token"
	"io"
	"strings"
)

// ConstraintKey is the key of a file's //go:build line.
const ConstraintKey = "the build constraint"

// Part is a piece of a file that compiled code can depend on.
type Part struct {
	// Key names the part within its file, in words that suit a message.
	Key string
	// Name is what the part declares, if anything.
	Name *ast.Ident
	// TypeOnly says that the part leaves out a function's body, or a variable's value.
	TypeOnly bool
	// Marked says that the part is a function with a directive.
	Marked bool
	Nodes  []ast.Node
	// context is what gives the nodes their meaning, apart from their tokens.
	context string
}

// Parts divides a file, which was parsed with its comments.
func Parts(file *ast.File) []Part {
	parts := []Part{{Key: ConstraintKey}}
	if expr := Constraint(file); expr != nil {
		parts[0].context = expr.String()
	}
	for _, spec := range file.Imports {
		parts = append(parts, Part{Key: ImportKey(spec)})
	}
	inits := 0
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := decl.Name.Name
			if name == "init" && decl.Recv == nil {
				inits++
				name = fmt.Sprint("init function ", inits)
			}
			parts = append(parts, functionParts(decl, name)...)
		case *ast.GenDecl:
			parts = append(parts, groupParts(decl)...)
		}
	}
	return parts
}

// Constraint returns the expression of a file's //go:build line, or nil.
func Constraint(file *ast.File) constraint.Expr {
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() < file.Package && constraint.IsGoBuild(comment.Text) {
				expr, _ := constraint.Parse(comment.Text) // The go command has checked it.
				return expr
			}
		}
	}
	return nil
}

// ImportKey returns the key of an import, which says all that there is to it.
func ImportKey(spec *ast.ImportSpec) string {
	key := "the import of " + strings.Trim(spec.Path.Value, "\"`")
	if spec.Name != nil {
		key += " as " + spec.Name.Name
	}
	return key
}

func functionParts(f *ast.FuncDecl, name string) []Part {
	whole := Part{Key: name, Name: f.Name, Nodes: []ast.Node{f}}
	head := []ast.Node{f.Type}
	if f.Recv != nil && len(f.Recv.List) > 0 {
		head = append(head, f.Recv)
		for n := range ast.Preorder(f.Recv.List[0].Type) {
			if receiver, ok := n.(*ast.Ident); ok {
				whole.Key = receiver.Name + "." + whole.Key
				break
			}
		}
	}
	if f.Doc != nil {
		for _, comment := range f.Doc.List {
			if strings.HasPrefix(comment.Text, "//xlacall:") {
				whole.Marked = true
				whole.context += strings.Join(strings.Fields(comment.Text), " ")
			}
		}
	}
	return []Part{whole, whole.typeOnly(head...)}
}

func (p Part) typeOnly(nodes ...ast.Node) Part {
	return Part{Key: TypeKey(p.Key), Name: p.Name, TypeOnly: true, Nodes: nodes, context: p.context}
}

// TypeKey returns the key of the part that has only the type of a function or a variable.
func TypeKey(key string) string { return "the type of " + key }

func groupParts(group *ast.GenDecl) (parts []Part) {
	var repeated *ast.ValueSpec // A constant with no value repeats the last one that has one.
	for position, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			parts = append(parts, Part{Key: spec.Name.Name, Name: spec.Name, Nodes: []ast.Node{spec}, context: "type"})
		case *ast.ValueSpec:
			if repeated == nil || group.Tok == token.VAR || len(spec.Values) > 0 {
				repeated = spec
			}
			for i, name := range spec.Names {
				part := Part{Key: name.Name, Name: name, Nodes: valueNodes(repeated, i), context: group.Tok.String()}
				switch {
				case group.Tok == token.CONST && usesIota(repeated):
					part.context += fmt.Sprint(" ", position)
				case len(spec.Values) == 1 && len(spec.Names) > 1:
					part.context += fmt.Sprint(" result ", i)
				}
				parts = append(parts, part)
				if group.Tok == token.VAR && spec.Type != nil {
					parts = append(parts, part.typeOnly(spec.Type))
				}
			}
		}
	}
	return parts
}

// valueNodes returns the type and the value of the name with that index, as far as it has them.
func valueNodes(spec *ast.ValueSpec, index int) (nodes []ast.Node) {
	if spec.Type != nil {
		nodes = append(nodes, spec.Type)
	}
	if len(spec.Values) > 0 {
		nodes = append(nodes, spec.Values[min(index, len(spec.Values)-1)])
	}
	return nodes
}

func usesIota(spec *ast.ValueSpec) bool {
	for n := range ast.Preorder(spec) {
		if id, ok := n.(*ast.Ident); ok && id.Name == "iota" {
			return true
		}
	}
	return false
}

// Digest identifies the part's tokens. file and text are those that it was parsed from.
func (p Part) Digest(file *token.File, text []byte) string {
	if p.context == "" && len(p.Nodes) == 0 {
		return ""
	}
	hash := sha256.New()
	fmt.Fprintln(hash, p.context)
	for _, node := range p.Nodes {
		writeTokens(hash, text[file.Offset(node.Pos()):file.Offset(node.End())])
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// writeTokens leaves out what depends on the layout: comments, and a comma or semicolon before a closing bracket.
func writeTokens(w io.Writer, text []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	var out []byte
	separator := ""
	for {
		_, kind, word := s.Scan()
		switch kind {
		case token.EOF:
			_, _ = w.Write(append(out, '\n')) // A hash does not fail.
			return
		case token.COMMA, token.SEMICOLON:
			separator += kind.String()
			continue
		case token.RPAREN, token.RBRACK, token.RBRACE:
			separator = ""
		case token.INT, token.FLOAT, token.IMAG:
			word = strings.ToLower(word)
		}
		if word == "" {
			word = kind.String()
		}
		out = append(append(append(out, separator...), word...), ' ')
		separator = ""
	}
}
