package model_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
	"github.com/xlacall/xlacall/tests/testenv"
)

// mappingsOf returns the address ranges at which this process has the file.
func mappingsOf(path string) (ranges [][2]uintptr) {
	maps, _ := os.ReadFile("/proc/self/maps") // With no text, the test fails for want of a range.
	for line := range strings.Lines(string(maps)) {
		var r [2]uintptr
		if _, err := fmt.Sscanf(line, "%x-%x", &r[0], &r[1]); err == nil && strings.Contains(line, path) {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

func TestWeightsAreUsedWhereTheyAreMapped(t *testing.T) {
	dir := modeltest.Copy(t, "weighted")
	path := filepath.Join(dir, "model.safetensors")
	m := load(t, newClient(t, 4), dir, model.MapWeights())
	var seen sighting
	call(t, m, "look", nil, into(&seen))
	ranges := mappingsOf(path)
	require.Len(t, ranges, 1)
	assert.True(t, ranges[0][0] <= seen.address && seen.address < ranges[0][1])

	require.NoError(t, os.RemoveAll(dir))
	checkWeights(t, m)
	require.NoError(t, m.Close())
	assert.Eventually(t, func() bool { return len(mappingsOf(path)) == 0 }, testenv.Patience(t), time.Millisecond)
}
