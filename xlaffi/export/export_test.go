package export_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/testenv"
)

func output(t *testing.T, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err, "%v", command)
	return string(out)
}

// The Python tests load the same library into real hosts.
func TestLibraryInACHost(t *testing.T) {
	root, dir := testenv.Root(t), t.TempDir()
	library, host := filepath.Join(dir, "kernels.so"), filepath.Join(dir, "host")
	output(t, "go", "build", "-buildmode=c-shared", "-o", library, filepath.Join(root, "python", "tests", "libraries", "kernels"))
	compiler := strings.Fields(cmp.Or(os.Getenv("CC"), "cc"))
	output(t, append(compiler, "-I", filepath.Join(root, "internal", "cshim"), "-o", host, filepath.Join("testdata", "host.c"), "-ldl")...)

	t.Run("listing", func(t *testing.T) {
		request := `{"target": "add_in_place", "operands": [{"type": "f32", "dims": []}, {"type": "f32", "dims": [2, 3]}]}`
		assert.Subset(t, strings.Split(output(t, host, library, request), "\n"), []string{
			"the host asks for version 4 of the library interface, and the library has version 3: they are of different releases " +
				"of xlacall; rebuild the library with the host's release, or install the Python package xlacall 0.3",
			"FFI 0.1 to 0.6",
			"rms_norm host=I-NE device=I-NE traits=0 effects=0",
			"count host=I--E device=I-NE traits=0 effects=1",
			"increment_anywhere host=IPNE device=IPNE traits=1 effects=0",
			`{"operands":[{"type":"f32","dims":[],"layout":[]},{"type":"f32","dims":[2,3],"layout":[1,0]}],` +
				`"results":[{"type":"f32","dims":[2,3],"layout":[1,0],"alias":1}]}`,
		})
	})

	t.Run("the manual's request", func(t *testing.T) {
		page, err := os.ReadFile(filepath.Join(root, "docs", "cpp.md"))
		require.NoError(t, err)
		blocks := regexp.MustCompile("(?s)```json(.*?)```").FindAllStringSubmatch(string(page), -1)
		require.Len(t, blocks, 2)
		lines := strings.Split(strings.TrimSpace(output(t, host, library, blocks[0][1])), "\n")
		assert.JSONEq(t, blocks[1][1], lines[len(lines)-1])
	})

	const needs = "; this library needs 0.1 to 0.6 with 192 (jaxlib 0.6.2 or later)\n"
	for name, c := range map[string]struct{ host, want string }{
		"older minor version": {"0 3 18", "reports 0.3, traits 1\n"},
		"newer minor version": {"0 9 25", "reports 0.6, traits 1\n"},
		"other major version": {"1 0 18", "xlacall: the host has XLA FFI 1.0 with a table of 192 bytes" + needs},
		"short table":         {"0 1 5", "reports 0.1, traits 1\nxlacall: the host has XLA FFI 0.1 with a table of 88 bytes" + needs},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, output(t, append([]string{host, library, "increment_anywhere"}, strings.Fields(c.host)...)...))
		})
	}
}
