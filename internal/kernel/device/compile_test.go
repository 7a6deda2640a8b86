//go:build gpu

package device

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/locate"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

var (
	manifestText = regexp.MustCompile("(?s)NewPackage\\(.*?`(.*?)`")
	conversions  = regexp.MustCompile(`XKD_CONVERSIONS\(\w+\)`)
	// The assembler may fuse a product or a sum that names no rounding, and the mock would not notice.
	inexactInstruction = regexp.MustCompile(`\s(add|sub|mul|mad)\.f(32|64)|\.(approx|full|ftz)\.`)
)

// hardestLayout broadcasts every operand, stores float32 in 16 bits, and uses a team where there is one.
func hardestLayout(fn *manifest.Function) layout {
	l := layout{width: 1, lanes: 1, rank: 2, huge: true, args: make([]access, len(fn.Params))}
	if fn.TeamEntry != "" || fn.GridEntry != "" {
		l.lanes, l.grid = 128, fn.GridEntry != ""
	}
	for i, p := range fn.Params {
		switch {
		case fn.Launch:
			l.rank = 0
		case p.Role == manifest.Operand:
			l.args[i].varies = []int{1}
		case p.Role == manifest.Result:
			l.args[i].dense = true
		}
		if p.Type == "f32" && !p.Slice {
			l.args[i].half = []dtype.Type{dtype.BF16, dtype.F16}[i%2]
		}
	}
	return l
}

// The oldest architecture has code of its own, which the mock does not run.
func TestEveryKernelOfTheCheckoutCompilesAndAssembles(t *testing.T) {
	cache, err := locate.CacheDir()
	require.NoError(t, err)
	release, _ := locate.Named("cuda")
	ptxas := filepath.Join(filepath.Dir(release.PathIn(cache)), "nvidia/cu13/bin/ptxas")

	kernels, root := 0, testenv.Root(t)
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if path == filepath.Join(root, "build") {
			return fs.SkipDir
		} else if err != nil || entry.Name() != manifest.CUDAFile {
			return err
		}
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		code, err := os.ReadFile(filepath.Join(filepath.Dir(path), "kernels_gen.go"))
		require.NoError(t, err)
		var m manifest.Package
		require.NoError(t, json.Unmarshal(manifestText.FindSubmatch(code)[1], &m), path)

		// One program for all of a package saves reading its text again for each.
		entries := ""
		m.Functions = slices.DeleteFunc(m.Functions, func(fn manifest.Function) bool { return fn.Staged || fn.Plain })
		for _, fn := range m.Functions {
			entry := entryPoint(&fn, hardestLayout(&fn))
			entries += conversions.ReplaceAllStringFunc(entry, func(line string) string {
				if strings.Contains(entries, line) {
					return ""
				}
				return line
			})
		}
		ptx, err := source(string(text), entries, 128).Compile("compute_75")
		require.NoError(t, err, path)
		assert.Equal(t, len(m.Functions), strings.Count(string(ptx), ".entry xkd_go_"), path)
		assert.Empty(t, inexactInstruction.FindAllString(string(ptx), 5), path)

		file := filepath.Join(t.TempDir(), "kernels.ptx")
		require.NoError(t, os.WriteFile(file, ptx, 0o644))
		output, err := exec.CommandContext(t.Context(), ptxas, "--gpu-name=sm_90", "--output-file="+file+".cubin", file).CombinedOutput()
		require.NoError(t, err, "%s: %s", path, output)
		kernels += len(m.Functions)
		return nil
	}))
	t.Logf("%d kernels", kernels)
	assert.Positive(t, kernels)
}
