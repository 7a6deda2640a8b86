package execution

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyManyLoopsAtOnceAreACrowd(t *testing.T) {
	for cores, crowd := range map[int]int{1: 2, 2: 2, 64: 32} {
		crowdedUntil.Store(0)
		for range crowd - 1 {
			EnterLoop(cores)
		}
		assert.False(t, Crowded(), "%d cores", cores)
		EnterLoop(cores)
		assert.Positive(t, crowdedUntil.Load(), "%d cores", cores) // Crowded would depend on the clock.
		for range crowd {
			LeaveLoop()
		}
	}
}
