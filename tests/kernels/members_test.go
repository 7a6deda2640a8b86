package kernels

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRandomMembersInLanesGiveWhatGoGives(t *testing.T) {
	count := *functions * 2 / 3
	m := newModule(t, map[string]string{"functions.go": randomKernels(*seed, count, false)})
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/random")))
	require.NoError(t, os.Remove(filepath.Join(m.dir, "main.go")))
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/members")))
	if *keep != "" {
		defer func() { assert.NoError(t, os.CopyFS(filepath.Join(*keep, "members"), os.DirFS(m.dir))) }()
	}
	out := m.generate(".")
	shared := strings.Count(strings.Join(out.Report, "\n"), "members share each vector")
	assert.GreaterOrEqual(t, shared, count/4, "the functions must test lanes")
	// Each form runs, whatever the cost model says of these sizes.
	model := regexp.MustCompile(`if \(!.* \|\| size > `)
	require.Regexp(t, model, string(out.Files["kernels_gen.c"]))
	m.write("kernels_gen.c", model.ReplaceAllString(string(out.Files["kernels_gen.c"]), "if (size > "))
	t.Logf("%d of %d have lanes: %s", shared, count, m.run(nil, "go", "run", "."))
}
