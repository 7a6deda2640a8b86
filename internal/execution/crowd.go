package execution

import (
	"sync/atomic"
	"time"
)

// crowdLasts is long beside a short loop, so that few loops are spent on finding out that the crowd is still there.
const crowdLasts = 10 * time.Millisecond

var runningLoops, crowdedUntil atomic.Int64

// EnterLoop notes the start of a loop that shares its work among the cores.
func EnterLoop(cores int) {
	if runningLoops.Add(1) >= int64(max(2, cores/2)) {
		crowdedUntil.Store(int64(Elapsed() + crowdLasts))
	}
}

// LeaveLoop must follow each [EnterLoop].
func LeaveLoop() { runningLoops.Add(-1) }

// Crowded reports whether many such loops have overlapped lately. Their callers then keep the cores busy, and to share
// a short loop or to wait for the next only takes time from them.
func Crowded() bool { return int64(Elapsed()) < crowdedUntil.Load() }
