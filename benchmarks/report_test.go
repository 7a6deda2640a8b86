package main

import (
	"cmp"
	"encoding/xml"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/tests/testenv"
)

func measured(t target, ratio, allocations float64) result {
	spread := measure.Spread{Min: ratio, LowerQuartile: ratio / 2, Median: ratio, UpperQuartile: 2 * ratio}
	return result{row{name: "a/row", target: t}, measure.Comparison{Ratio: spread, Allocations: allocations}, "An abacus."}
}

func TestVerdicts(t *testing.T) {
	assert.False(t, measured(atMost(1.5).allocating(0), 1.5, 0.001).missed())
	assert.True(t, measured(atMost(1.5).allocating(0), 1.5, 0.1).missed())
	assert.True(t, measured(atMost(1.5), 1.51, 0).missed())
	assert.True(t, measured(faster(5), 0.25, 0).missed())
	assert.False(t, measured(target{}, 100, 100).missed())
	assert.Equal(t, "4.00x faster (2.00 to 8.00)", measured(faster(5), 0.25, 0).ratio())
}

func named(name string, ratio float64) result {
	r := measured(atMost(1), ratio, 0)
	r.name = name
	return r
}

func TestThePageGetsTheHeadlinesAndTheDataFileEveryRow(t *testing.T) {
	dir := t.TempDir()
	path, results := filepath.Join(dir, "page.md"), []result{named("a/row", 2), named("run/roundtrip", 0.5), named("build/edit", 3)}
	results[2].machine = "A slide rule."
	rows := []row{results[0].row, results[2].row}
	assert.Empty(t, must(savedResults(path, rows)))

	require.NoError(t, os.WriteFile(path, []byte("before\n<!-- summary -->\nstale\n<!-- end of summary -->\nafter\n"), 0o600))
	require.NoError(t, writePage(path, results))
	text := string(must(os.ReadFile(path)))
	assert.Regexp(t, `(?s)^before\n.*An abacus.*run/roundtrip.*A slide rule.*build/edit.*missed.*\nafter\n$`, text)
	assert.NotContains(t, text, "stale")
	assert.NotContains(t, text, "a/row")
	assert.Equal(t, []result{results[0], results[2]}, must(savedResults(path, rows)))

	var svg struct {
		Labels []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "page.svg"))), &svg))
	assert.Contains(t, svg.Labels, "run/roundtrip")

	require.NoError(t, os.WriteFile(path, []byte("no markers"), 0o600))
	assert.ErrorContains(t, writePage(path, results), "lacks the markers")
}

func TestTheKernelsAreSetAgainstTheirFastestPeers(t *testing.T) {
	rows, ratios := compiledRows(), map[string]float64{"kernel/2/trace/numba": 8, "kernel/2/trace/cpp": 2, "kernel/2/gelu/limit": 100}
	var results []result
	for _, r := range rows {
		results = append(results, named(r.name, cmp.Or(ratios[r.name], 1)))
	}
	byName := func(results []result) map[string]result {
		found := map[string]result{}
		for _, s := range summarize(compiledSummaries(), rows, results) {
			found[s.name] = s
		}
		return found
	}
	found := byName(results)
	assert.InDelta(t, math.Pow(8, 1/float64(len(allKernels))), found["kernel/2/mean/fastest"].Ratio.Median, 1e-12)
	assert.Equal(t, "at most 1.5: **missed**; from `kernel/2/trace/numba`", found["kernel/2/worst/fastest"].verdict())
	assert.InDelta(t, 1, found["kernel/1/worst/fastest"].Ratio.Median, 1e-12)

	found = byName(slices.DeleteFunc(results, func(r result) bool { return r.name == "kernel/2/trace/numba" }))
	assert.Contains(t, found, "kernel/2/gelu/fastest")
	assert.NotContains(t, found, "kernel/2/trace/fastest", "a summary needs all of its rows")
	assert.NotContains(t, found, "kernel/2/mean/fastest")
}

func TestLockWaitsSeesAContendedLock(t *testing.T) {
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	var mu sync.Mutex
	require.Eventually(t, func() bool {
		timeCallers(2, 1, func() {
			mu.Lock()
			time.Sleep(time.Millisecond)
			mu.Unlock()
		})
		return lockWaits() > 0
	}, testenv.Patience(t), time.Millisecond)
}
