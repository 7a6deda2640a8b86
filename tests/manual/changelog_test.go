package manual_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/testenv"
)

func TestABreakMustBeNamedInTheChangelog(t *testing.T) {
	check := func(report, changelog string) (string, error) {
		path := filepath.Join(t.TempDir(), "CHANGELOG.md")
		require.NoError(t, os.WriteFile(path, []byte(changelog), 0o644))
		command := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(t), "make/unnamed-breaks"), path)
		command.Stdin = strings.NewReader(report + "\n")
		output, err := command.CombinedOutput()
		return string(output), err
	}
	for report, name := range map[string]string{
		"- ./xlaffi.(*Type[T]).Get: removed":                       "xlaffi.Type.Get",
		"- ./pjrt/model.Load: changed from func() to func([]*int)": "model.Load",
		"- ./pjrt.Shape.Len, method set of *Array: removed":        "pjrt.Shape.Len",
		"- package github.com/xlacall/xlacall/pjrt/npy: removed":   "pjrt/npy",
	} {
		output, err := check(report, "## Unreleased\n`"+name+"` is gone.\n")
		assert.NoError(t, err, output)
		output, err = check(report, "## Unreleased\n`"+name+"Two` is gone.\n## Earlier\n`"+name+"` changed.\n")
		assert.Error(t, err)
		assert.Contains(t, output, "does not name `"+name+"`")
	}
	for _, report := range []string{"", "- ./tests/testenv.Root: removed"} {
		output, err := check(report, "## Unreleased\n")
		assert.NoError(t, err, output)
	}
}
