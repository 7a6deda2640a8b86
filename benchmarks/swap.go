package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/pjrt/model"
)

// swapCommand, with a number of swaps and the build folder, makes this program run printSwapMemory.
const swapCommand = "measure-swaps"

type swapFigures struct{ early, late, calls int }

// swapped has the figures of one process of its own, since both sides of the row are moments in its life.
var swapped = sync.OnceValue(func() (f swapFigures) {
	swaps := "100"
	if *sample == 0 {
		swaps = "2"
	}
	miniLM() // This fills the cache.
	child := exec.Command(must(os.Executable()), swapCommand, swaps, *buildDir)
	child.Stderr = os.Stderr
	must(fmt.Sscan(string(must(child.Output())), &f.early, &f.late, &f.calls))
	return f
})

func swapMemory(late bool) setup {
	return func() measure.Side {
		return func(int) measure.Sample {
			if f := swapped(); late {
				return bytesSample(f.late, fmt.Sprintf("%d calls", f.calls))
			}
			return bytesSample(swapped().early, "")
		}
	}
}

// printSwapMemory prints the private memory after a tenth of the swaps and after all, and the calls made. A call that
// fails or gives a wrong result ends the process.
func printSwapMemory(count, build string) {
	const callers = 8
	*buildDir = build
	load := func() *model.Model {
		return must(model.Load(ctx, client(), miniLMDir, model.Cache(miniLMCache()), model.Lazy()))
	}
	m, swaps := load(), must(strconv.Atoi(count))
	texts := someTexts(m, callers)
	var calls atomic.Int64
	// The load stops for a reading, so that it counts no run's working memory.
	memoryAfter := func(swaps int) int {
		var stop atomic.Bool
		var group sync.WaitGroup
		for _, t := range texts {
			group.Go(func() {
				for ; !stop.Load(); calls.Add(1) {
					t.expect(embed(m, t.inputs))
				}
			})
		}
		for range swaps {
			other := load()
			check(m.Swap(other))
			check(other.Drain(ctx))
		}
		stop.Store(true)
		group.Wait()
		debug.FreeOSMemory()
		return 1024 * must(strconv.Atoi(string(privateMemory.FindSubmatch(must(os.ReadFile("/proc/self/status")))[1])))
	}
	first := max(swaps/10, 1)
	fmt.Println(memoryAfter(first), memoryAfter(swaps-first), calls.Load())
}
