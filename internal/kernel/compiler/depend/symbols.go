package depend

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// Each depth of loops has a range of symbols, so that what a loop computes from outer values comes before its index.
// All lie above the surrogates, which a string cannot hold. The last range is the longest.
const (
	firstSymbol = symbol(0x10000)
	perDepth    = 0x4000
	lastDepth   = 12
)

type symbols struct {
	depth int
	used  [lastDepth + 1]symbol
	// full says that a range has run out. All further symbols are from the last, and seem to vary in every open loop.
	full   bool
	opaque map[string]polynomial
}

func (s *symbols) at(depth int) polynomial {
	depth = min(depth, lastDepth)
	if s.full = s.full || depth < lastDepth && s.used[depth] == perDepth; s.full {
		depth = lastDepth
	}
	s.used[depth]++
	return (firstSymbol + symbol(depth)*perDepth + s.used[depth] - 1).polynomial()
}

// fresh returns a symbol that may differ in each iteration of the open loops.
func (s *symbols) fresh() polynomial { return s.at(s.depth) }

// anywhere returns a symbol that may differ in each iteration of any loop.
func (s *symbols) anywhere() polynomial { return s.at(lastDepth) }

// named returns the same symbol for the same key. It depends on nothing but the inputs.
func (s *symbols) named(key string, inputs ...polynomial) polynomial {
	if s.opaque[key] == nil {
		latest := firstSymbol
		for _, p := range inputs {
			latest = max(latest, p.latest())
		}
		s.opaque[key] = s.at(int(latest-firstSymbol) / perDepth)
	}
	return s.opaque[key]
}

// apply returns a symbol for an operation that a polynomial cannot express.
func (s *symbols) apply(code ir.Code, result ir.Type, args ...polynomial) polynomial {
	return s.named(fmt.Sprint(code, result, args), args...)
}
