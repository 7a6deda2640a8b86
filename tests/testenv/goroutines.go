package testenv

import (
	"bytes"
	"math"
	"runtime"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// AwaitGoroutine returns once some goroutine's stack has a function whose name contains text. A test uses it to
// know that a call has begun to wait.
func AwaitGoroutine(t testing.TB, text string) {
	t.Helper()
	for deadline := Deadline(t); time.Now().Before(deadline); runtime.Gosched() {
		var stacks bytes.Buffer
		if err := pprof.Lookup("goroutine").WriteTo(&stacks, 1); err != nil {
			t.Fatalf("testenv: list the goroutines: %v", err)
		}
		if bytes.Contains(stacks.Bytes(), []byte(text)) {
			return
		}
	}
	t.Fatalf("testenv: no goroutine reached %s", text)
}

// FlushingThreads counts, among n of Go's threads, those that take subnormal numbers for zero. With a large n it
// meets every thread that is idle.
func FlushingThreads(n int) int {
	var flushing atomic.Int64
	var arrived, all sync.WaitGroup
	arrived.Add(n)
	for range n {
		all.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			if math.Float64bits(subnormal*0.5) == 0 {
				flushing.Add(1)
			}
			arrived.Done()
			arrived.Wait()
		})
	}
	all.Wait()
	return int(flushing.Load())
}

var subnormal = 1024 * math.SmallestNonzeroFloat64
