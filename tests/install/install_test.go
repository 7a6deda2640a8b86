//go:build install

// Package install_test uses the project as a stranger does: from folders outside the checkout.
package install_test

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

const module = "github.com/xlacall/xlacall"

// shell runs commands in one folder, with extra environment variables.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s shell) try(name string, args ...string) (stdout, stderr string, err error) {
	cmd := exec.CommandContext(s.t.Context(), name, args...)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), s.env...)
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return out.String(), errOut.String(), err
}

func (s shell) run(name string, args ...string) string {
	s.t.Helper()
	stdout, stderr, err := s.try(name, args...)
	require.NoError(s.t, err, "%s %v\n%s%s", name, args, stdout, stderr)
	return stdout
}

// newModule makes a module outside the checkout from the main.go in a folder.
func newModule(t *testing.T, from string, env ...string) shell {
	s := shell{t, t.TempDir(), env}
	s.run("cp", filepath.Join(from, "main.go"), ".")
	s.run("go", "mod", "init", "example.com/user")
	return s
}

func (s shell) requireFolder(folder string) {
	s.run("go", "mod", "edit", "-replace", module+"="+folder)
	s.run("go", "get", module+"@v0.0.0")
	s.run("go", "mod", "tidy")
}

func TestContractPrograms(t *testing.T) {
	for name, want := range map[string]string{"firstcall": "[3 6 9 12]\n", "userdata": "ok\n"} {
		t.Run(name, func(t *testing.T) {
			s := newModule(t, testenv.Shared(t, "contract", name))
			s.requireFolder(testenv.Root(t))
			for race, experiment := range map[string]string{"-race=false": "", "-race": "cgocheck2"} {
				s.env = []string{"GOEXPERIMENT=" + experiment} // So the build shares the work of make test-strict.
				stdout, stderr, err := s.try("go", "run", race, ".")
				require.NoError(t, err, stderr)
				assert.Equal(t, want, stdout)
				assert.Empty(t, stderr, "a good run prints nothing of its own")
			}
		})
	}
}

// unpack returns a folder with the contents of the archive that "make dist" packs.
func unpack(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "dépôt with spaces")
	shell{t, testenv.Root(t), nil}.run("make", "dist-source", "DIST="+dir)
	shell{t, dir, nil}.run("tar", "xzf", "xlacall.tar.gz")
	return filepath.Join(dir, "xlacall")
}

const normProgram = `func.func @main() -> tensor<4xf32> {
  %x = stablehlo.constant dense<[6.0, 0.0, 0.0, 0.0]> : tensor<4xf32>
  %y = stablehlo.custom_call @rms_norm(%x) {api_version = 4 : i32, backend_config = {eps = 0.0}} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}`

// checkMainJob takes an installed command and a module that requires the library, on a machine with no
// plugin yet.
func checkMainJob(t *testing.T, bin string, user shell) {
	user.env = append(user.env, "XLACALL_CACHE="+t.TempDir(), "XLACALL_CPU_PLUGIN=", "VIRTUAL_ENV=", "CONDA_PREFIX=")
	_, stderr, err := user.try("go", "run", ".")
	require.Error(t, err)
	assert.Contains(t, stderr, "xlacall install cpu")

	command := filepath.Join(bin, "xlacall")
	user.run(command, "install", "cpu")
	want := shell{t, testenv.Root(t), user.env}.run("go", "run", "./examples/customcall")
	require.NotEmpty(t, want)
	assert.Equal(t, want, user.run("go", "run", "."))

	require.NoError(t, os.WriteFile(filepath.Join(user.dir, "norm.mlir"), []byte(normProgram), 0o600))
	assert.Regexp(t, `\[ *2\.?,? +0\.?,? +0\.?,? +0\.?\]`, user.run(command, "run", "norm.mlir"))
}

func TestFromAnArchive(t *testing.T) {
	source, bin := unpack(t), t.TempDir()
	shell{t, source, []string{"GOBIN=" + bin}}.run("go", "install", "./cmd/xlacall")
	user := newModule(t, filepath.Join(source, "examples", "customcall"))
	user.requireFolder(source)
	checkMainJob(t, bin, user)
}

func TestFromAGitURL(t *testing.T) {
	repository, bin := shell{t, unpack(t), nil}, t.TempDir()
	repository.run("git", "init", "--quiet", "--initial-branch=main")
	repository.run("git", "add", "--all")
	repository.run("git", "-c", "user.name=xlacall", "-c", "user.email=", "commit", "--quiet", "--message=Import")

	// A module cache of its own keeps this throwaway version out of the real one, which serves the rest.
	goEnv := func(name string) string { return strings.TrimSpace(repository.run("go", "env", name)) }
	user := newModule(t, filepath.Join(repository.dir, "examples", "customcall"),
		"GOBIN="+bin, "GOPRIVATE=github.com/xlacall", "GOFLAGS=-modcacherw "+goEnv("GOFLAGS"), "GOMODCACHE="+t.TempDir(),
		"GOPROXY=file://"+goEnv("GOMODCACHE")+"/cache/download,"+goEnv("GOPROXY"),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	user.run("go", "install", module+"/cmd/xlacall@main")
	user.run("go", "get", module+"@main")
	user.run("go", "mod", "tidy")
	checkMainJob(t, bin, user)
}

func TestABuildWithoutCgoFailsWithOneMessage(t *testing.T) {
	_, stderr, err := shell{t, testenv.Root(t), []string{"CGO_ENABLED=0"}}.try("go", "build", "./...")
	require.Error(t, err)
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	require.Len(t, lines, 2, "the package's name and the error:\n%s", stderr)
	assert.Contains(t, lines[1], "xlacall needs cgo: install a C compiler and set CGO_ENABLED=1")
}

func TestTheCoreHasFewDependencies(t *testing.T) {
	allowed := []string{module, "golang.org/x/sys", "golang.org/x/text", "google.golang.org/protobuf", "github.com/google/flatbuffers"}
	modules := shell{t, testenv.Root(t), nil}.run("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./pjrt", "./xlaffi")
	for path := range strings.FieldsSeq(modules) {
		assert.Contains(t, allowed, path)
	}
}
