package generated

import (
	"embed"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/digest"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/status"
)

// evidence is what a generated file says about its package. Such a file imports nothing of xlacall, so the type has no name.
type evidence = struct {
	// Package is the import path, and Files an embed.FS.
	Package, Files any
	// Each of Constants has a variable's name, its address, and what it should hold: the digest of a literal, or the
	// address of a copy from before any init function ran, or neither.
	// Each of Methods has the name of a method that must not exist, an empty slice of an interface, and a value
	// that implements the interface for as long as that is so.
	Constants, Methods [][3]any
	// Imported has the evidence of other packages.
	Imported []any
}

func staleError(pkg, format string, args ...any) error {
	return status.Errorf(status.FailedPrecondition,
		"the generated code of %s is stale, since %s; run go generate, or xlacall gen", pkg, fmt.Sprintf(format, args...))
}

// checkOrigin compares the program with what the code was made from. sources has a method from each generated file
// that was built. The result watches the variables that were compiled as constants.
func checkOrigin(m *manifest.Package, sources any) (*constants, error) {
	if _, ok := sources.(interface{ OtherFiles() }); ok {
		return nil, staleError(m.Path, "it was made from files with the build constraint %s, which this build does not meet", m.Constraint)
	}
	// Whoever uses a dependency cannot generate its code again, so it keeps what it took from other modules.
	ours := isEditable(m.Module)
	if ours {
		if change := changedModule(m.Module, m.Modules); change != "" {
			return nil, staleError(m.Path, "%s", change)
		}
	}
	if !hasSources {
		return nil, nil
	}
	found := map[string]evidence{}
	if root, ok := sources.(interface{ Evidence() any }); ok {
		collect(found, root.Evidence())
	}
	watched := &constants{pkg: m.Path}
	var checked []string
	for _, source := range m.Sources {
		if source.Elsewhere && !ours {
			continue
		}
		pkg := source.Package
		if pkg == "" {
			pkg = m.Path
		}
		e := found[pkg]
		if change := changedFile(source, e); change != "" {
			return nil, staleError(m.Path, "%s", change)
		}
		if slices.Contains(checked, pkg) {
			continue
		}
		checked = append(checked, pkg)
		for _, probe := range e.Methods {
			if !reflect.TypeOf(probe[2]).Implements(reflect.TypeOf(probe[1]).Elem()) {
				return nil, staleError(m.Path, "the method %v of %s is new", probe[0], pkg)
			}
		}
		watched.add(pkg, e.Constants)
	}
	return watched, nil
}

func collect(found map[string]evidence, value any) {
	e, _ := value.(evidence)
	pkg, _ := e.Package.(string)
	found[pkg] = e
	for _, imported := range e.Imported {
		collect(found, imported)
	}
}

// changedFile says how a file differs from the one that was compiled, if it does.
func changedFile(source manifest.Source, e evidence) string {
	name := path.Join(source.Package, source.File)
	files, _ := e.Files.(embed.FS)
	text, err := files.ReadFile(source.File)
	if err != nil {
		return "the generated file that embeds " + name + " is missing or out of date"
	}
	set := token.NewFileSet()
	file, err := parser.ParseFile(set, name, text, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return "a file has changed: " + err.Error()
	}
	missing := maps.Clone(source.Digests)
	for _, part := range digest.Parts(file) {
		want, used := source.Digests[part.Key]
		_, plain := source.Digests[digest.TypeKey(part.Key)]
		switch {
		case used && want != part.Digest(set.File(file.Package), text):
			return part.Key + " in " + name + " has changed"
		case !used && !plain && part.Marked && source.Package == "":
			return "the directive of " + part.Key + " in " + name + " is new"
		}
		delete(missing, part.Key)
	}
	if len(missing) > 0 {
		return slices.Min(slices.Collect(maps.Keys(missing))) + " is no longer in " + name
	}
	return ""
}
