//go:build gpu

package kernels

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRandomNestsGiveWhatGoGivesOnTheGPU(t *testing.T) {
	m, report := nestsModule(t)
	grids := strings.Count(report, "many blocks share a member")
	require.Positive(t, grids, "the kernels must test the form for many blocks")
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/nestsongpu")))
	t.Logf("%d kernels have a form for many blocks\n%s", grids, m.run(nil, "go", "test", "-vet=off", "-v", "."))
}
