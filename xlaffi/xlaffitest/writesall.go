package xlaffitest

import (
	"bytes"
	"fmt"
	"slices"
)

// contents is what the results hold before a call.
type contents int

const (
	someJunk  contents = iota
	otherJunk          // differs from someJunk in every element
	zeros
)

// checkWritesAll holds a handler to the option xlaffi.WritesAll.
func (c *call) checkWritesAll(first *outcome) []error {
	if faults := c.unwritten(first); faults != nil || !c.repeatable {
		return faults
	}
	return c.readBeforeWritten(first)
}

// unwritten reports the junk in the results that is no coincidence.
func (c *call) unwritten(first *outcome) (faults []error) {
	var second *outcome
	repeat := c.repeatable
	for i, indices := range first.junk {
		result := first.results[i]
		if len(indices) > 0 && couldBeChance(result.Shape(), len(indices)) {
			if repeat {
				repeat = false
				second, _ = c.attempt(otherJunk) // A handler that fails now depends on more than its operands.
			}
			indices = confirmed(first, second, i)
		}
		if len(indices) > 0 {
			faults = append(faults, fmt.Errorf("%w: result %d, %v, has junk in %s; %s",
				ErrUnwritten, i, result.Shape(), describeElements(indices, result.Dims), notZeros))
		}
	}
	return faults
}

const notZeros = "with the option WritesAll a result does not start as zeros"

// confirmed returns the elements of a result that held junk both times. If others differ between the two,
// the handler is random, and a second coincidence proves little.
func confirmed(first, second *outcome, result int) []int {
	if second == nil {
		return nil
	}
	both := slices.DeleteFunc(slices.Clone(first.junk[result]), func(i int) bool {
		_, again := slices.BinarySearch(second.junk[result], i)
		return !again
	})
	if !slices.Equal(both, differences(first.results[result], second.results[result])) {
		return nil
	}
	return both
}

// readBeforeWritten finds results that depend on what they started as, such as a count, which leaves no junk behind.
func (c *call) readBeforeWritten(first *outcome) (faults []error) {
	cleared, err := c.attempt(zeros)
	// A handler that fails now depends on more than its operands.
	if err != nil || sameResults(first, cleared) {
		return nil
	}
	// A random handler differs too, but not in the same way every time.
	for range falseAlarmBits / 2 {
		if !c.repeats(first, someJunk) || !c.repeats(cleared, zeros) {
			return nil
		}
	}
	for i, result := range first.results {
		if indices := differences(result, cleared.results[i]); indices != nil {
			faults = append(faults, fmt.Errorf("%w: result %d, %v, depends on what the results held before the call, in %s; %s",
				ErrUnwritten, i, result.Shape(), describeElements(indices, result.Dims), notZeros))
		}
	}
	return faults
}

func (c *call) repeats(earlier *outcome, start contents) bool {
	again, err := c.attempt(start)
	return err == nil && sameResults(earlier, again)
}

func sameResults(a, b *outcome) bool {
	return slices.EqualFunc(a.results, b.results, func(x, y Array) bool { return bytes.Equal(x.bytes(), y.bytes()) })
}

// differences returns the row-major indices at which two arrays of one shape have other bits.
func differences(a, b Array) (indices []int) {
	x, y, size := a.bytes(), b.bytes(), a.Shape().Type.Size()
	for at := 0; at < len(x); at += size {
		if !bytes.Equal(x[at:][:size], y[at:][:size]) {
			indices = append(indices, at/size)
		}
	}
	return indices
}
