//go:build outside

package tutorial

import (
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

// shell runs a script in dir, with the checkout in place of /path/to/xlacall, and returns what it prints.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(script, "/path/to/xlacall", `"$CHECKOUT"`))
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "CHECKOUT="+testenv.Root(t), "PYTHONPATH="+filepath.Join(testenv.Root(t), "python", "src"))
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	t.Logf("%s%s", script, out)
	return string(out)
}

var codeBlock = regexp.MustCompile("(?s)(?:<!-- from: (\\S+) -->\\s*)?```(\\w*)\n(.*?)```")

// The page's files are saved, its commands are run, and each line of a text must be in the output of the commands before it.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "tutorial.md"))
	require.NoError(t, err)
	dir, printed, outputs := t.TempDir(), "", 0
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch source, language, code := block[1], block[2], block[3]; {
		case source != "":
			text, err := os.ReadFile(filepath.Join(testenv.Root(t), source))
			require.NoError(t, err)
			if strings.Contains(source, "/first/") {
				require.Equal(t, string(text), code, "a new file must be shown whole")
			}
			require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(source)), text, 0o644))
		case language == "sh":
			printed = shell(t, dir, code)
		default:
			for line := range strings.Lines(code) {
				assert.Contains(t, printed, strings.TrimSpace(line))
			}
			outputs++
		}
	}
	assert.Greater(t, outputs, 4)
}

// userModule makes a user's module of a copy of source, with the command installed, and returns its folder.
func userModule(t *testing.T, source string) string {
	t.Helper()
	dir, bin := t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(source)))
	t.Setenv("GOBIN", bin)
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	shell(t, dir, `go install -C /path/to/xlacall ./cmd/xlacall
go mod init example.com/user
go mod edit -replace github.com/xlacall/xlacall=/path/to/xlacall
go get github.com/xlacall/xlacall@v0.0.0
go mod tidy
`)
	return dir
}

// The README's kernel is generated here, and not committed, since its C holds a translation of gonum's code.
func TestREADME(t *testing.T) {
	dir := userModule(t, filepath.Join("testdata", "readme"))
	shell(t, dir, "go generate\ngo build -buildmode=c-shared -o lib.so\n")
	assert.Contains(t, strings.Split(shell(t, dir, "python use.py"), "\n"), "ok")
}

func TestContract(t *testing.T) {
	dir := userModule(t, testenv.Shared(t, "contract", "kernels"))
	shell(t, dir, "go generate\ngo build -buildmode=c-shared -o kernels.so .\n")
	assert.Contains(t, strings.Split(shell(t, dir, "python use.py ./kernels.so"), "\n"), "ok")
}

func TestScienceContract(t *testing.T) {
	dir := userModule(t, testenv.Shared(t, "contract", "science"))
	shell(t, dir, `xlacall gen
go build -buildmode=c-shared -o science.so .
EXPECTED=expected.json go test -vet=off -run TestWriteExpected
`)
	for _, mode := range []string{"values", "gradients"} {
		t.Run(mode, func(t *testing.T) {
			assert.Contains(t, shell(t, dir, "python check.py ./science.so expected.json "+mode), "5 of 5 pass")
		})
	}
}
