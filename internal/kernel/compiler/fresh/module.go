package fresh

import (
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/digest"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// kind says how a change to a package is noticed.
type kind int

const (
	// editable is a package of the main module, of the workspace, or of a module that a folder replaces.
	editable kind = iota
	versioned
	// standard is Go's own. It is not checked, since each release of Go would make every kernel stale.
	standard
	// product is a checkout of xlacall itself, which its users' generators must leave alone.
	product
)

func kindOf(p *source.Program, pkg *source.Package) kind {
	switch {
	case pkg == p.Root:
		return editable
	case pkg.Standard():
		return standard
	case !inFolder(pkg.Module):
		return versioned
	case pkg.Own(), modulePath(pkg) != modulePath(p.Root) && strings.HasPrefix(source.KernelPath, modulePath(pkg)+"/"):
		return product
	case vendored(pkg.Package):
		return versioned
	}
	return editable
}

func inFolder(m *packages.Module) bool {
	return m == nil || m.Main || m.Replace != nil && m.Replace.Version == ""
}

func vendored(pkg *packages.Package) bool {
	return pkg.Module != nil && !pkg.Module.Main && strings.HasSuffix(folder(pkg), filepath.Join("/vendor", pkg.PkgPath))
}

func folder(pkg *packages.Package) string { return filepath.Dir(pkg.GoFiles[0]) }

func modulePath(pkg *source.Package) string {
	if pkg.Module == nil {
		return ""
	}
	return pkg.Module.Path
}

func describeModule(root, pkg *source.Package) (manifest.Module, error) {
	m := manifest.Module{Path: pkg.Module.Path, Version: pkg.Module.Version}
	switch replace := pkg.Module.Replace; {
	case replace == nil:
	case replace.Version == "":
		return m, fmt.Errorf("the kernels use %s, which is a vendored copy of the folder %s, so a change to it could not be noticed; "+
			"run GOFLAGS=-mod=mod xlacall gen, and then go mod vendor", pkg.PkgPath, replace.Path)
	default:
		m.Version = replace.Path + "@" + replace.Version
	}
	goMod, err := os.ReadFile(root.Module.GoMod)
	m.Mentions = digest.Mentions(goMod, m.Path)
	return m, err
}

// goVersion returns the release that a standard package belongs to. It leaves out the patch, so that the
// output is the same for all who work on a project.
func goVersion(pkg *source.Package) string {
	root := strings.TrimSuffix(folder(pkg.Package), filepath.Join("src", pkg.PkgPath))
	text, _ := os.ReadFile(filepath.Join(root, "VERSION")) // A build of Go from its repository has none.
	for _, word := range strings.Fields(string(text) + " " + runtime.Version()) {
		if release := version.Lang(word); release != "" {
			return release
		}
	}
	return "devel"
}
