package main

import (
	"bytes"
	"encoding/xml"
	"os"
	"path/filepath"
	"runtime"
	"strings"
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
	return result{row{name: "a/row", target: t}, measure.Comparison{Ratio: spread, Allocations: allocations}}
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

func TestWritePageReplacesOnlyTheTables(t *testing.T) {
	dir := t.TempDir()
	path, results := filepath.Join(dir, "page.md"), []result{named("a/row", 2), named("run/tiny", 0.5)}
	const page = "before\n<!-- summary -->\nstale\n<!-- end of summary -->\nbetween\n<!-- table -->\nstale\n<!-- end of table -->\nafter\n"
	require.NoError(t, os.WriteFile(path, []byte(page), 0o600))
	require.NoError(t, writePage(path, results, []result{named("lapack/mean/f32", 0.7)}))
	text := string(must(os.ReadFile(path)))
	assert.Regexp(t, `(?s)^before\n.*lapack/mean/f32.*run/tiny.*\nbetween\n.*a/row.*missed.*run/tiny.*\nafter\n$`, text)
	assert.NotContains(t, text, "stale")
	assert.Equal(t, 1, strings.Count(text, "a/row"))

	var svg struct {
		Labels []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(must(os.ReadFile(filepath.Join(dir, "page.svg"))), &svg))
	assert.Contains(t, svg.Labels, "run/tiny")

	assert.Equal(t, results[:1], must(savedResults(path, []row{results[0].row})))
	figures := beside(path, ".jsonl")
	require.NoError(t, os.WriteFile(figures, bytes.ReplaceAll(must(os.ReadFile(figures)), []byte("cores"), []byte("abacuses")), 0o600))
	_, err := savedResults(path, []row{results[0].row})
	assert.ErrorContains(t, err, "time every row again")

	require.NoError(t, os.WriteFile(path, []byte("no markers"), 0o600))
	assert.ErrorContains(t, writePage(path, results, nil), "lacks the markers")
}

func TestAMeanNeedsAllOfItsRows(t *testing.T) {
	results := []result{named("a/1", 0.5), named("a/2", 8), named("b/1", 100)}
	rows := []row{results[0].row, results[1].row, results[2].row}
	means := []mean{{row{name: "mean"}, func(name string) bool { return strings.HasPrefix(name, "a/") }}}
	found := geometricMeans(means, rows, results)
	require.Len(t, found, 1)
	assert.InDelta(t, 2, found[0].Ratio.Median, 1e-12)
	assert.Equal(t, "geometric mean of 2 ratios from 0.50 to 8.00", found[0].Note)
	assert.Empty(t, geometricMeans(means, rows, results[1:]))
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
