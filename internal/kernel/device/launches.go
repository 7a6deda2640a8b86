package device

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Launches returns the module for all launches of a package, or nil if it has none that run on a GPU. A handler may
// make any of them, so they are loaded together before it executes. That is possible because only their order varies.
func Launches(text func() (string, error), functions []manifest.Function) *devicecode.Module {
	functions = slices.DeleteFunc(slices.Clone(functions), func(fn manifest.Function) bool { return !fn.Launch || fn.Staged || fn.Plain })
	if len(functions) == 0 {
		return nil
	}
	return devicecode.FromSource(func() (devicecode.Source, error) {
		generated, err := text()
		var entries strings.Builder
		for _, fn := range functions {
			for _, inOrder := range []bool{true, false} {
				if inOrder || fn.Independent {
					entries.WriteString(entryPoint(&fn, layout{width: 1, lanes: 1, inOrder: inOrder, args: make([]access, len(fn.Params))}))
				}
			}
		}
		return source(generated, entries.String(), 1), err
	}, true)
}

// entryName returns the name of a function's entry point, which is unique in its module.
func entryName(fn *manifest.Function, l layout) string {
	return fmt.Sprintf("xkd_%s%t", fn.Entry, l.inOrder)
}
