package generated

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/xlacall/xlacall/internal/kernel/digest"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// buildInfo is empty if the go command did not build the program.
var buildInfo = sync.OnceValue(func() *debug.BuildInfo {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(info, &debug.BuildInfo{})
})

// inFolder stands for the version of a module in the workspace, or of one that a folder replaces.
const inFolder = "a folder"

// linkedVersion returns the version of a module as the manifest spells it, or "" if the program does not say.
func linkedVersion(module string) string {
	info := buildInfo()
	i := slices.IndexFunc(info.Deps, func(m *debug.Module) bool { return m.Path == module })
	if module == info.Main.Path {
		return inFolder
	} else if i < 0 {
		return ""
	}
	switch m := cmp.Or(info.Deps[i].Replace, info.Deps[i]); {
	case m.Version == "" || m.Version == "(devel)":
		return inFolder
	case m != info.Deps[i]:
		return m.Path + "@" + m.Version
	default:
		return m.Version
	}
}

// isEditable reports whether the program's author can generate the code of a module again.
func isEditable(module string) bool { return linkedVersion(module) == inFolder }

// changedModule names a module that the program has in another version than the code of owner holds, if there is one.
func changedModule(owner string, modules []manifest.Module) string {
	for _, m := range modules {
		switch linked := linkedVersion(m.Path); linked {
		case m.Version:
		case "":
			if goMod := testedGoMod(); goMod != nil && owner == buildInfo().Main.Path && digest.Mentions(goMod, m.Path) != m.Mentions {
				return fmt.Sprintf("it holds code of %s from %s, and go.mod now says %s", m.Path, m.Version, digest.Mentions(goMod, m.Path))
			}
		default:
			return fmt.Sprintf("it holds code of %s from %s, and the program takes that module from %s", m.Path, m.Version, linked)
		}
	}
	return ""
}

// testedGoMod returns the main module's go.mod in a test, and otherwise nil. A test's binary does not list its
// modules, but go test starts it in the folder of its package.
var testedGoMod = sync.OnceValue(func() []byte {
	dir, err := os.Getwd()
	if err != nil || !strings.HasSuffix(buildInfo().Path, ".test") {
		return nil
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			words := strings.Fields(strings.ReplaceAll(string(text), `"`, ""))
			if i := slices.Index(words, buildInfo().Main.Path); i > 0 && words[i-1] == "module" {
				return text
			}
			break
		}
	}
	return nil
})
