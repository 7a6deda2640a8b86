package cshim_test

import (
	"cmp"
	"io/fs"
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

func TestEveryWayFromCIntoGoSetsTheFloatingPointMode(t *testing.T) {
	var goText, cText strings.Builder
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		text := map[string]*strings.Builder{".go": &goText, ".c": &cText, ".h": &cText}[filepath.Ext(path)]
		if err != nil || text == nil || strings.Contains(path, "testdata") {
			return err
		}
		content, err := os.ReadFile(path)
		text.Write(content)
		return err
	}))
	exports := regexp.MustCompile(`(?m)^//export (\w+)`).FindAllStringSubmatch(goText.String(), -1)
	require.NotEmpty(t, exports)
	for _, export := range exports {
		uses := regexp.MustCompile(`.*\b`+export[1]+`\b.*`).FindAllString(cText.String(), -1)
		assert.NotEmpty(t, uses, "no C file calls %s", export[1])
		for _, line := range uses {
			assert.Contains(t, line, "XLACALL_IN_GO(")
		}
	}
}

func TestALibraryStartsInTheIEEEMode(t *testing.T) {
	library, loader := filepath.Join(t.TempDir(), "library.so"), filepath.Join(t.TempDir(), "loader")
	output := func(command ...string) string {
		out, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	output("go", "build", "-buildmode=c-shared", "-o", library, "./testdata/library")
	output(append(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")), "-o", loader, "testdata/loader.c", "-ldl")...)
	assert.Equal(t, "loader keeps its mode: 1, flushing threads: 0\n", output(testenv.Emulated(loader, library)...))
}
