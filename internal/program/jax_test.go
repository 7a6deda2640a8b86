//go:build jax

package program_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/programtest"
	"github.com/xlacall/xlacall/tests/testenv"
)

const programs = "../../tests/programtest/testdata"

// encode returns the lines that encode.py prints with a version of JAX.
func encode(t *testing.T, jax string, args ...string) []string {
	python := filepath.Join(testenv.DevCache(t), "jax-"+jax, "bin", "python")
	cmd := exec.CommandContext(t.Context(), python, append([]string{programs + "/encode.py"}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	return slices.Collect(strings.Lines(string(out)))
}

func requireBytecodeMatchesText(t *testing.T, jax, version string, paths ...string) {
	lines := encode(t, jax, append([]string{version}, paths...)...)
	require.Len(t, lines, len(paths))
	for i, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, outline(read(t, text)), outline(read(t, programtest.Decode(t, lines[i]))), "%s in %s", path, version)
	}
}

func saved(t *testing.T, text string) (path string) {
	path = filepath.Join(t.TempDir(), "program.mlir")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEveryVersionOfBytecodeFromJAX(t *testing.T) {
	requireBytecodeMatchesText(t, "0.12.2", "current", programs+"/outline.mlir")

	// These have the versions 0, 1, 3 and 4 of MLIR's bytecode, and no api_version 4.
	old := strings.Replace(string(programtest.Get(t, "outline.mlir")), "api_version = 4 : i32", "mhlo.backend_config = {}", 1)
	for _, version := range []string{"0.9.0", "0.10.0", "0.12.0", "0.14.0"} {
		requireBytecodeMatchesText(t, "0.10.2", version, saved(t, old))
	}
}

func TestEveryTypeFromJAX(t *testing.T) {
	var params []string
	for i, element := range dtype.All() {
		if element != dtype.Token && element.Bits() > 1 {
			params = append(params, fmt.Sprintf("%%x%d: tensor<%dx%s>", i, i, element.MLIR()))
		}
	}
	requireBytecodeMatchesText(t, "0.10.2", "1.15.0", saved(t, "func.func @main("+strings.Join(params, ", ")+") { return }"))
}

func TestCorpusAsBytecodeFromJAX(t *testing.T) {
	requireBytecodeMatchesText(t, "0.10.2", "1.15.0", corpus(t)...)
}

// The stored exports, which package pjrt runs, are those of JAX 0.10.2.
func TestNewerExportsFromJAX(t *testing.T) {
	lines := encode(t, "0.12.2", "exports")
	require.NotEmpty(t, lines)
	for _, line := range lines {
		if name, _, _ := strings.Cut(line, " "); name != "tpu.export" {
			require.Equal(t, outline(read(t, programtest.Get(t, name))), outline(read(t, programtest.Decode(t, line))), name)
		}
	}
}
