package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/testenv"
)

func TestGen(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":  "module user\n\ngo 1.26.0\n",
		"go.work": fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", testenv.Root(t)),
		"k.go":    "package user\n\n//xlacall:kernel ()->()\nfunc twice(x int32) int32 { return 2 * x }\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	status, stdout, stderr := xlacall(t, "gen", "-dump", "simplify", dir)
	require.Equal(t, exitDone, status, stderr)
	assert.Regexp(t, `^entry twice {\n  for member from lo to hi {\n`, stdout)
	assert.NoFileExists(t, filepath.Join(dir, "kernels_gen.go"))

	status, _, stderr = xlacall(t, "gen", "-dump", "polish", dir)
	assert.Equal(t, exitWrongCall, status)
	assert.Contains(t, stderr, `there is no pass "polish"; expected one of lower, `)

	status, stdout, stderr = xlacall(t, "gen", "-v", dir)
	require.Equal(t, exitDone, status, stderr)
	assert.Contains(t, stdout, "k.go:4: twice: on CUDA it runs on the device\n")
	assert.FileExists(t, filepath.Join(dir, "kernels_gen.go"))
}
