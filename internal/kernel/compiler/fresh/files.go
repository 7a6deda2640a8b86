package fresh

import (
	"fmt"
	"go/build/constraint"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

const (
	sourcesFile = source.GeneratedPrefix + "_sources.go"
	tagsFile    = source.GeneratedPrefix + "_tags.go"
)

// Receiver returns the name of a type that the kernels' generated file must declare, and pass to the run time. The
// files of this package give it methods, and so the run time learns which of them were built.
func Receiver(root *source.Package) string { return free(root, "xlacallSources") }

func free(pkg *source.Package, name string) string {
	for pkg.Declares(name) {
		name += "_"
	}
	return name
}

// layout decides which packages get a file, and which of those files imports which.
type layout struct {
	root *source.Package
	// selected is the condition for a build to have the files that were compiled.
	selected constraint.Expr
	// id keeps apart the files and names of several kernel packages in one package that they use.
	id       string
	packages []*packages.Package
	evidence map[string]*evidence
}

func writeFiles(u *uses, files []*source.File, selected constraint.Expr) (map[string][]byte, error) {
	l := &layout{
		root: u.Root, selected: selected, id: manifest.Digest([]byte(u.Root.PkgPath))[:8],
		packages: slices.Collect(packages.Postorder([]*packages.Package{u.Root.Package})),
		evidence: map[string]*evidence{u.Root.PkgPath: {Package: u.Root.Package}},
	}
	absences := u.absences()
	for _, file := range files {
		if kindOf(u.Program, file.Package) == editable {
			e, err := l.evidenceOf(file.Package.Package)
			if err != nil {
				return nil, err
			}
			e.add(u, file, absences)
		}
	}
	out := map[string][]byte{tagsFile: nil}
	for _, pkg := range l.packages {
		if pkg.Module != nil && inFolder(pkg.Module) && len(pkg.GoFiles) > 0 && !vendored(pkg) {
			if _, err := os.Stat(l.path(pkg)); err == nil && pkg != l.root.Package {
				out[l.path(pkg)] = nil
			}
		}
	}
	for _, e := range l.evidence {
		text, err := e.text(l)
		if err != nil {
			return nil, fmt.Errorf("write %s: %w", l.path(e.Package), err)
		}
		out[l.path(e.Package)] = text
	}
	if selected != nil {
		out[tagsFile] = fmt.Appendf(nil, "%s\n//go:build %v\n\npackage %s\n\n"+
			"// OtherFiles tells the run time that this build does not select the files that were compiled.\nfunc (%s) OtherFiles() {}\n",
			cwrite.Header, not(selected), l.root.Name, Receiver(l.root))
	}
	return out, nil
}

func (l *layout) path(pkg *packages.Package) string {
	if pkg == l.root.Package {
		return sourcesFile
	}
	return filepath.Join(folder(pkg), source.GeneratedPrefix+"_for_"+l.id+".go")
}

// evidenceOf gives a package a file. If it is internal to another, a package that imports it passes its evidence on.
func (l *layout) evidenceOf(pkg *packages.Package) (*evidence, error) {
	if e := l.evidence[pkg.PkgPath]; e != nil {
		return e, nil
	}
	importer := l.root.Package
	if !mayImport(importer.PkgPath, pkg.PkgPath) {
		i := slices.IndexFunc(l.packages, func(p *packages.Package) bool {
			return p.Imports[pkg.PkgPath] != nil && inFolder(p.Module) && !vendored(p)
		})
		if i < 0 {
			return nil, fmt.Errorf("the kernels use %s, which only a versioned module can import, so a change to it could not be noticed; "+
				"replace that module by a folder too", pkg.PkgPath)
		}
		importer = l.packages[i]
	}
	parent, err := l.evidenceOf(importer)
	if err != nil {
		return nil, err
	}
	parent.imports = append(parent.imports, pkg.PkgPath)
	l.evidence[pkg.PkgPath] = &evidence{Package: pkg}
	return l.evidence[pkg.PkgPath], nil
}

func mayImport(from, path string) bool {
	i := strings.LastIndex(path+"/", "/internal/")
	return i < 0 || strings.HasPrefix(from+"/", path[:i+1])
}
