//go:build emulator

package kernels

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Go on arm64 fuses products and saturates conversions, and compiled code must not. So the code for arm64 is
// compared with what Go gives on this machine.
func TestRandomFunctionsGiveTheSameOnARM64(t *testing.T) {
	emulator, compiler := os.Getenv("XLACALL_TEST_EMULATOR"), os.Getenv("ARM64_CC")
	require.NotEmpty(t, emulator, "run make test-arm64")
	m := newModule(t, map[string]string{"functions.go": randomFunctions(*seed, *functions)})
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/random")))
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/arm64")))
	m.generate(".")

	program := filepath.Join(m.dir, "random")
	m.run([]string{"GOARCH=arm64", "CGO_ENABLED=1", "CC=" + compiler}, "go", "build", "-o", program, ".")
	want := m.run(nil, "go", "run", ".", "plain")
	require.Greater(t, strings.Count(want, "digest"), strings.Count(want, "fault")/3, "enough runs must end well")
	require.Equal(t, want, m.run(nil, emulator, program, "compiled"))
}
