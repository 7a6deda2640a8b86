// Package fresh records what compiled code was made from, so that the run time can refuse it when it is stale.
//
// Go runs nothing at build time, so the program must carry the evidence:
//
//   - Each package that the user can edit gets a file that embeds the files with the declarations that were used.
//     The run time compares their tokens with the manifest's digests.
//   - Other files can add declarations that change the meaning of those. The same file has a probe for each way:
//     a new method, a new name that hides a built-in one, and an assignment to a variable that was constant.
//   - One more file is built only if the build constraints select other files than the generator saw.
//   - Any other module is identified by its version, and is never written to.
package fresh

import (
	"cmp"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Record is what a program needs to notice stale code.
type Record struct {
	// Origin is for the manifest.
	Origin manifest.Origin
	// Files holds the text of each file to write: by its name in the kernels' own folder, and by its absolute path
	// elsewhere. A nil text is that of a file that must not exist.
	Files map[string][]byte

	goVersion   string
	unversioned []manifest.Module
}

// Track records the declarations that were compiled, with all that they depend on. These are functions, and package
// variables that became constants. live has the variables that the code reads from the running program, since one
// declaration can have both kinds.
func Track(p *source.Program, compiled []source.Decl, live []manifest.Variable) (*Record, error) {
	u := findUses(p, compiled, live)
	r := &Record{Origin: manifest.Origin{Module: modulePath(p.Root)}}
	files := slices.SortedFunc(maps.Keys(u.files), func(a, b *source.File) int {
		return cmp.Or(cmp.Compare(a.Package.PkgPath, b.Package.PkgPath), cmp.Compare(a.Name, b.Name))
	})
	for _, file := range files {
		if err := r.add(u, file); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(r.Origin.Modules, func(a, b manifest.Module) int { return cmp.Compare(a.Path, b.Path) })
	selected := selection(p, files)
	if selected != nil {
		r.Origin.Constraint = selected.String()
	}
	var err error
	r.Files, err = writeFiles(u, files, selected)
	return r, err
}

func (r *Record) add(u *uses, file *source.File) error {
	pkg := file.Package
	kind := kindOf(u.Program, pkg)
	if m := (manifest.Module{Path: modulePath(pkg)}); (kind == editable || kind == product) && m.Path != r.Origin.Module && m.Path != "" && !slices.Contains(r.unversioned, m) {
		r.unversioned = append(r.unversioned, m)
	}
	switch kind {
	case standard:
		if r.goVersion == "" {
			r.goVersion = goVersion(pkg)
		}
	case versioned:
		if !slices.ContainsFunc(r.Origin.Modules, func(m manifest.Module) bool { return m.Path == pkg.Module.Path }) {
			module, err := describeModule(u.Root, pkg)
			r.Origin.Modules = append(r.Origin.Modules, module)
			return err
		}
	case editable:
		s := manifest.Source{File: file.Name, Elsewhere: modulePath(pkg) != r.Origin.Module, Digests: u.files[file]}
		if pkg != u.Root {
			s.Package = pkg.PkgPath
		}
		r.Origin.Sources = append(r.Origin.Sources, s)
	}
	return nil
}

// Modules returns the other modules whose code was compiled. Go's own comes first, with the path "go". One that
// lies in a folder of the user's has no version.
func (r *Record) Modules() (modules []manifest.Module) {
	if r.goVersion != "" {
		modules = append(modules, manifest.Module{Path: "go", Version: r.goVersion})
	}
	return slices.Concat(modules, r.Origin.Modules, r.unversioned)
}
