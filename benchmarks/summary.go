package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

// summary is a row that is not measured, but computed from other rows and from the summaries before it.
type summary struct {
	row
	includes func(name string) bool
	combine  func(parts []result) measure.Comparison
}

// summarize returns each summary for which all of the included rows have a result.
func summarize(summaries []summary, rows []row, results []result) []result {
	rows, known := slices.Clone(rows), slices.Clone(results)
	for _, s := range summaries {
		wanted := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !s.includes(r.name) })
		parts := slices.DeleteFunc(slices.Clone(known), func(r result) bool { return !s.includes(r.name) })
		if len(parts) > 0 && len(parts) == len(wanted) {
			known = append(known, result{s.row, s.combine(parts), strings.Join(machinesOf(parts), " And ")})
		}
		rows = append(rows, s.row)
	}
	return known[len(results):]
}

// oneOf includes the rows that have each of the middles between the prefix and the suffix.
func oneOf(prefix string, middles []string, suffix string) func(string) bool {
	return func(name string) bool {
		return slices.ContainsFunc(middles, func(middle string) bool { return name == prefix+middle+suffix })
	}
}

func geometricMean(parts []result) measure.Comparison {
	one := measure.Spread{Min: 1, LowerQuartile: 1, Median: 1, UpperQuartile: 1}
	c, share := measure.Comparison{Ours: one, Peer: one, Ratio: one}, 1/float64(len(parts))
	include := func(mean *measure.Spread, part measure.Spread) {
		mean.Min *= math.Pow(part.Min, share)
		mean.LowerQuartile *= math.Pow(part.LowerQuartile, share)
		mean.Median *= math.Pow(part.Median, share)
		mean.UpperQuartile *= math.Pow(part.UpperQuartile, share)
	}
	least, most := math.Inf(1), 0.0
	for _, part := range parts {
		include(&c.Ours, part.Ours)
		include(&c.Peer, part.Peer)
		include(&c.Ratio, part.Ratio)
		c.Allocations += share * part.Allocations
		least, most = min(least, part.Ratio.Median), max(most, part.Ratio.Median)
	}
	c.Note = fmt.Sprintf("geometric mean of %d ratios from %s to %s", len(parts), number(least), number(most))
	return c
}

// worst picks the highest ratio, and names the measured row that has it. Among one kernel's rows, that is the
// fastest peer's: their times cannot be compared, since the machine's speed drifts from row to row.
func worst(parts []result) measure.Comparison {
	const mark = "from "
	part := slices.MaxFunc(parts, func(a, b result) int { return cmp.Compare(a.Ratio.Median, b.Ratio.Median) })
	if !strings.HasPrefix(part.Note, mark) {
		part.Note = mark + "`" + part.name + "`"
	}
	return part.Comparison
}
