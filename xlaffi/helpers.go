package xlaffi

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/xlacall/xlacall/internal/execution"
)

// A helper of ParallelFor stays awake a little, since a program's loops tend to follow each other, and waking a core
// takes about as long.
const lingering = 50 * time.Microsecond

// idleHelpers counts those that linger and that no loop has claimed. Whoever takes one from it sends a loop.
var (
	idleHelpers atomic.Int64
	offers      = make(chan *parallelLoop, 1024)
)

// recruit gives the loop one more goroutine.
func (l *parallelLoop) recruit() {
	if claimHelper() {
		offers <- l
	} else {
		go help(l)
	}
}

func claimHelper() bool {
	for idle := idleHelpers.Load(); idle > 0; idle = idleHelpers.Load() {
		if idleHelpers.CompareAndSwap(idle, idle-1) {
			return true
		}
	}
	return false
}

func help(l *parallelLoop) {
	for ; l != nil; l = nextLoop() {
		l.role.Assist(func() { l.work(fromBack) })
	}
}

// nextLoop returns nil if none comes soon.
func nextLoop() *parallelLoop {
	// The callers need a processor too.
	if idleHelpers.Add(1) < int64(runtime.GOMAXPROCS(0)) && !execution.Crowded() {
		for start := time.Now(); time.Since(start) < lingering; {
			select {
			case l := <-offers:
				return l
			default:
			}
		}
	}
	if claimHelper() {
		return nil
	}
	return <-offers
}
