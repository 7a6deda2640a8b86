package kernels

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/tests/testenv"

	// With these, a change to the run time keeps go test from repeating an earlier result.
	_ "github.com/xlacall/xlacall/xlaffi/kernel/generated"
	_ "github.com/xlacall/xlacall/xlaffi/xlaffitest"

	// Only the ignored folders use this, and go mod tidy does not look there.
	_ "golang.org/x/exp/constraints"
)

// untracked returns the folders whose generated code is not committed, which are those that go.mod ignores.
func untracked(t *testing.T) (folders []string) {
	var goMod struct{ Ignore []struct{ Path string } }
	checkout := module{t, testenv.Root(t)}
	require.NoError(t, json.Unmarshal([]byte(checkout.run(nil, "go", "mod", "edit", "-json")), &goMod))
	for _, ignored := range goMod.Ignore {
		folders = append(folders, filepath.Join(checkout.dir, ignored.Path))
	}
	require.NotEmpty(t, folders)
	return folders
}

// An overlay gives the go command the generated files, so nothing is written to the checkout.
func TestUntrackedKernels(t *testing.T) {
	for _, folder := range untracked(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			out, err := compiler.Generate(t.Context(), folder)
			require.NoError(t, err)
			scratch, replace := module{t, t.TempDir()}, map[string]string{}
			for name, text := range out.Files {
				path, own := compiler.Path(folder, name), fmt.Sprint(len(replace), filepath.Base(name))
				if replace[path] = ""; text != nil {
					replace[path] = filepath.Join(scratch.dir, own)
					scratch.write(own, string(text))
				}
			}
			overlay, err := json.Marshal(map[string]any{"Replace": replace})
			require.NoError(t, err)
			scratch.write("overlay.json", string(overlay))
			// Go's cache notices a change to the folder's tests only if this test has read them.
			_, err = os.ReadDir(folder)
			require.NoError(t, err)
			t.Log(module{t, folder}.run(nil, "go", "test", "-count=1", "-overlay", filepath.Join(scratch.dir, "overlay.json"), "."))
		})
	}
}
