//go:build gpu

package kernels

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRandomNestsGiveWhatGoGivesOnTheGPU(t *testing.T) {
	m, report := nestsModule(t)
	grids := strings.Count(report, "many blocks share a member")
	require.Positive(t, grids, "the kernels must test the form for many blocks")
	m.write("gpu_test.go", `package main
import "github.com/xlacall/xlacall/tests/ongpu"
func init() { run, sizes = ongpu.Run, sizes[2:4] }
`)
	t.Logf("%d kernels have a form for many blocks\n%s", grids, m.run(nil, "go", "test", "-vet=off", "-v", "."))
}
