package kernels

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/tests/testenv"
)

// module is a Go module outside the checkout. A workspace joins the two, so that they share a build cache.
type module struct {
	t   *testing.T
	dir string
}

func newModule(t *testing.T, files map[string]string) module {
	t.Helper()
	m := module{t, t.TempDir()}
	m.write("go.mod", "module example.com/user\n\ngo 1.26.0\n")
	m.write("go.work", fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", testenv.Root(t)))
	for name, text := range files {
		m.write(name, text)
	}
	return m
}

func (m module) write(name, text string) {
	m.t.Helper()
	path := filepath.Join(m.dir, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(m.t, os.WriteFile(path, []byte(text), 0o644))
}

func (m module) generate(folder string) *compiler.Output {
	m.t.Helper()
	out, err := compiler.Generate(m.t.Context(), filepath.Join(m.dir, folder), func(_ string, p *ir.Program) error { return p.Verify() })
	require.NoError(m.t, err)
	require.NoError(m.t, out.Write(filepath.Join(m.dir, folder)))
	return out
}

func (m module) try(env []string, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(m.t.Context(), name, args...)
	cmd.Dir = m.dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (m module) run(env []string, name string, args ...string) string {
	m.t.Helper()
	out, err := m.try(env, name, args...)
	require.NoError(m.t, err, "%s %v\n%s", name, args, out)
	return out
}

// instructionSets has the settings that make a program choose each form of the code, as far as this machine can.
var instructionSets = map[string]string{
	"best":     "GODEBUG=",
	"avx2":     "GODEBUG=cpu.avx512f=off",
	"baseline": "GODEBUG=cpu.avx2=off",
}
