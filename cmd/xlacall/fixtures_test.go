package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/pjrt/npy"
	"github.com/xlacall/xlacall/tests/testenv"
)

const asCommand = "XLACALL_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

// process is the command as a user starts it.
type process struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

// newProcess takes the shell's ulimit commands to apply, if any.
func newProcess(t *testing.T, limits string, args ...string) *process {
	binary, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithDeadline(t.Context(), testenv.Deadline(t))
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, "sh", append([]string{"-ec", limits + "\n" + `exec "$0" "$@"`, binary}, args...)...)}
	p.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0", "GOTRACEBACK=single")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

// mustFail runs the process, and returns its messages.
func (p *process) mustFail(t *testing.T) string {
	t.Helper()
	require.Error(t, p.Run())
	require.Equal(t, exitFailed, p.ProcessState.ExitCode(), p.stderr.String())
	return p.stderr.String()
}

// succeeds runs a command line in this process, and returns its output.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := xlacall(t, args...)
	require.Equal(t, exitDone, status, stderr)
	return stdout
}

// fails is like succeeds, and returns the messages.
func fails(t *testing.T, args ...string) string {
	t.Helper()
	status, _, stderr := xlacall(t, args...)
	require.Equal(t, exitFailed, status, stderr)
	return stderr
}

// tempPath is awkward on purpose, so that every test covers such paths.
func tempPath(t *testing.T, name string) string {
	dir := filepath.Join(t.TempDir(), "Mes données; $HOME 'x'")
	require.NoError(t, os.Mkdir(dir, 0o777))
	return filepath.Join(dir, name)
}

func file[T string | []byte](t *testing.T, name string, content T) string {
	path := tempPath(t, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func mlir(t *testing.T, text string) string { return file(t, "modèle 1.mlir", text) }

func hostArray[T dtype.Element](t *testing.T, values []T, dims ...int) *pjrt.HostArray {
	array, err := pjrt.ArrayOf(values, dims...)
	require.NoError(t, err)
	return array.HostArray
}

func saved[T dtype.Element](t *testing.T, values []T, dims ...int) string {
	path := tempPath(t, "entrée.npy")
	require.NoError(t, npy.Save(path, hostArray(t, values, dims...)))
	return path
}

func loadArray(t *testing.T, path string) *pjrt.HostArray {
	entries, err := npy.Load(path)
	require.NoError(t, err)
	return entries[0].Array
}

// identity returns its arguments, whose types are such as "2x3xf32".
func identity(types ...string) string {
	var params, names, tensors []string
	for i, t := range types {
		params = append(params, fmt.Sprintf("%%a%d: tensor<%s>", i, t))
		names, tensors = append(names, fmt.Sprintf("%%a%d", i)), append(tensors, "tensor<"+t+">")
	}
	return fmt.Sprintf("func.func @main(%s) -> (%s) {\n  return %s : %[2]s\n}\n",
		strings.Join(params, ", "), strings.Join(tensors, ", "), strings.Join(names, ", "))
}

// serialized compiles a program, and returns the path of its executable.
func serialized(t *testing.T, text string, opts ...pjrt.CompileOption) string {
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, registerBuiltins(client))
	exe, err := client.Compile(t.Context(), []byte(text), opts...)
	require.NoError(t, err)
	data, err := exe.Serialize()
	require.NoError(t, err)
	return file(t, "model.exe", data)
}

// contentsOf maps the names in a folder to their content.
func contentsOf(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
		contents[entry.Name()] = string(content)
	}
	return contents
}

const (
	normalizes = `
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.custom_call @rms_norm(%x) {api_version = 4 : i32, backend_config = {eps = 0.0}} : (tensor<2xf32>) -> tensor<2xf32>
  %z = stablehlo.custom_call @rms_norm(%y) {api_version = 4 : i32, backend_config = {eps = 0.0}} : (tensor<2xf32>) -> tensor<2xf32>
  return %z : tensor<2xf32>
}`
	expectsOne = `
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  stablehlo.custom_call @check.expect_eq(%x, %one) {api_version = 4 : i32, has_side_effect = true} : (tensor<f32>, tensor<f32>) -> ()
  return %x : tensor<f32>
}`
)
