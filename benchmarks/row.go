package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

// row is one line of the table.
type row struct {
	name, work, peerName string
	ours, peer           setup
	target               target
}

// setup compiles and uploads what a side needs. Only the rows that are wanted pay for it.
type setup func() measure.Side

// target is what a row should achieve. The zero value is a row that is there for reference.
type target struct {
	ratio           float64 // the most that our time over the peer's should be
	asSpeedUp       bool    // the ratio is shown the other way up
	withAllocations bool
	allocations     float64
	mostExtra       time.Duration // the most by which our time should exceed the peer's, or 0
	inBytes         bool          // the samples hold bytes of memory in place of nanoseconds
	mostRounds      int           // a limit for rows that are many and slow, or 0
}

func atMost(ratio float64) target { return target{ratio: ratio} }

func faster(times float64) target { return target{ratio: 1 / times, asSpeedUp: true} }

func (t target) allocating(n float64) target {
	t.withAllocations, t.allocations = true, n
	return t
}

func (t target) String() string {
	var parts []string
	switch {
	case t.asSpeedUp:
		parts = append(parts, fmt.Sprintf("%.3gx faster", 1/t.ratio))
	case t.ratio > 0:
		parts = append(parts, fmt.Sprintf("at most %g", t.ratio))
	}
	if t.mostExtra > 0 {
		parts = append(parts, fmt.Sprintf("at most %v more", t.mostExtra))
	}
	if t.withAllocations {
		parts = append(parts, fmt.Sprintf("%g allocations", t.allocations))
	}
	return strings.Join(parts, "; ")
}

type result struct {
	row
	measure.Comparison
	machine string
}

// strayAllocations allows for the few objects of the one Run that holds a whole chain of calls.
const strayAllocations = 0.005

func (r result) missed() bool {
	t := r.target
	return t.ratio > 0 && r.Ratio.Median > t.ratio || t.mostExtra > 0 && r.Ours.Median-r.Peer.Median > float64(t.mostExtra) ||
		t.withAllocations && r.Allocations > t.allocations+strayAllocations
}
