package soak

import (
	"bytes"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/pjrt"
)

// census counts all that could leak.
type census struct {
	Goroutines, Clients, Objects, Records, Sites, Notices, Allocations, States int
}

// takeCensus counts the C objects of that client alone. Any other's keep their client from being freed.
func takeCensus(client *pjrt.Client) census {
	owner := (*lifetime.Owner)(reflect.ValueOf(client).Elem().FieldByName("owner").UnsafePointer())
	return census{
		startedGoroutines(), lifetime.Owners(), owner.Objects(), execution.Slots(),
		cshim.Sites(), cshim.Notices(), cshim.Allocations(), int(openStates.Load()),
	}
}

// startedGoroutines leaves out those that Go keeps for each of XLA's threads that has called a handler.
func startedGoroutines() int {
	stacks := make([]byte, mebibyte)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("\ncreated by "))
}

// collect lets pools drop their contents and cleanups run.
func collect() {
	runtime.GC()
	time.Sleep(time.Millisecond)
}

// censusAtRest waits until what earlier work left to the collector is gone.
func censusAtRest(client *pjrt.Client) census {
	var last census
	for unchanged := 0; unchanged < 10; unchanged++ {
		collect()
		if now := takeCensus(client); now != last {
			last, unchanged = now, 0
		}
	}
	return last
}

func requireNoLeak(t require.TestingT, client *pjrt.Client, start census) {
	now := takeCensus(client)
	for deadline := time.Now().Add(patience); now.exceeds(start) && time.Now().Before(deadline); now = takeCensus(client) {
		collect()
	}
	require.False(t, now.exceeds(start), "the counts went from %+v to %+v", start, now)
}

func (c census) exceeds(start census) bool {
	now, then := reflect.ValueOf(c), reflect.ValueOf(start)
	for i := range now.NumField() {
		if now.Field(i).Int() > then.Field(i).Int() {
			return true
		}
	}
	return false
}

const mebibyte = 1 << 20

// memoryLog holds the bytes in use after each round of equal work.
type memoryLog struct{ heap, resident []int }

func (l *memoryLog) sample(t *testing.T) {
	if !*full {
		return
	}
	collect()
	collect()
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	var size, pages int
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		_, err = fmt.Sscan(string(statm), &size, &pages)
		require.NoError(t, err)
	} else if l.heap == nil {
		t.Logf("resident memory is not checked: %v", err)
	}
	l.heap, l.resident = append(l.heap, int(stats.HeapAlloc)), append(l.resident, pages*os.Getpagesize())
}

// assertFlat allows the second half of the work to add that many bytes. In the first, threads and the C
// allocator's arenas are still being made.
func (l *memoryLog) assertFlat(t *testing.T, heapSlack, residentSlack int) {
	if !*full {
		return
	}
	for _, series := range []struct {
		name  string
		bytes []int
		slack int
	}{{"Go heap", l.heap, heapSlack}, {"resident", l.resident, residentSlack}} {
		var text string
		for _, n := range series.bytes {
			text += fmt.Sprintf(" %.2f", float64(n)/mebibyte)
		}
		t.Logf("%s, MiB:%s", series.name, text)
		n := len(series.bytes)
		assert.LessOrEqual(t, slices.Min(series.bytes[n-2:])-slices.Max(series.bytes[:n/2]), series.slack, "growth of %s", series.name)
	}
}
