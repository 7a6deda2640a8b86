// Package measure times two ways of doing the same work against each other.
package measure

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// Sample is one timed stretch of work.
type Sample struct {
	Elapsed     time.Duration
	Operations  int
	Allocations uint64 // on Go's heap
	Note        string // whatever else was measured
}

// Side does the work n times, checks the result outside the timed part, and panics if that is wrong. Work
// that is long anyway may ignore n.
type Side func(n int) Sample

// Time runs work, which does that many operations.
func Time(operations int, work func()) Sample {
	before := Allocations()
	start := time.Now()
	work()
	elapsed := time.Since(start)
	return Sample{Elapsed: elapsed, Operations: operations, Allocations: Allocations() - before}
}

// Allocations counts the objects that Go has allocated so far.
func Allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// Plan says how long to measure.
type Plan struct {
	Rounds int
	Sample time.Duration // what one side should take in one round
}

// Spread describes one figure over the rounds.
type Spread struct{ Min, LowerQuartile, Median, UpperQuartile float64 }

func spreadOf(values []float64) Spread {
	slices.Sort(values)
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, values, nil) }
	return Spread{values[0], quantile(0.25), quantile(0.5), quantile(0.75)}
}

// Comparison is the outcome of [Plan.Compare].
type Comparison struct {
	Ours, Peer  Spread  // nanoseconds for one operation
	Ratio       Spread  // our time over the peer's in the same round
	Allocations float64 // ours for one operation, over all rounds
	Note        string  // of our last sample, or else of the peer's
}

// Compare runs the sides in turns, so that whatever else slows the machine slows both.
func (p Plan) Compare(ours, peer Side) Comparison {
	sides := [2]Side{ours, peer}
	counts := [2]int{p.calibrate(ours), p.calibrate(peer)}
	var (
		times  [2][]float64
		ratios []float64
		total  Sample
		notes  [2]string
	)
	for round := range p.Rounds {
		for turn := range sides {
			i := (round + turn) % len(sides) // Each goes first half of the time.
			s := sides[i](counts[i])
			times[i] = append(times[i], float64(s.Elapsed)/float64(s.Operations))
			if notes[i] = s.Note; i == 0 {
				total = Sample{Operations: total.Operations + s.Operations, Allocations: total.Allocations + s.Allocations}
			}
		}
		ratios = append(ratios, times[0][round]/times[1][round])
	}
	return Comparison{spreadOf(times[0]), spreadOf(times[1]), spreadOf(ratios), float64(total.Allocations) / float64(total.Operations), cmp.Or(notes[0], notes[1])}
}

// calibrate warms the side up, and returns a count that makes its sample long enough. One long sample may
// be another process's doing, so it takes several.
func (p Plan) calibrate(side Side) int {
	const confirmations = 3
	n, previous := 1, 0
	for confirmed := 0; confirmed < confirmations; {
		switch s := side(n); {
		case s.Operations == previous: // The side ignores n.
			return n
		case s.Elapsed < p.Sample:
			n, previous, confirmed = 2*n, s.Operations, 0
		default:
			confirmed++
		}
	}
	return n
}
