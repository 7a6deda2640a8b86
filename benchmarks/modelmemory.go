package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

// memoryCommand, with "model" or "executables" and the build folder, makes this program run printMemory.
const memoryCommand = "measure-memory"

func bytesSample(n int, note string) measure.Sample {
	return measure.Sample{Elapsed: time.Duration(n), Operations: 1, Note: note}
}

func weightsSize() measure.Side {
	size := 0
	for _, w := range must(manifest.Read(os.DirFS(miniLMDir))).Weights {
		size += pjrt.NewShape(w.Type, w.Dims(nil)...).Len() * w.Type.Size()
	}
	return func(int) measure.Sample { return bytesSample(size, "") }
}

// miniLMMemory sets a process that serves the model against one that compiles and runs the same programs with no weights.
func miniLMMemory() measure.Side {
	miniLM() // This fills the cache, so that neither process holds what the compiler left behind.
	memoryWith := func(what string) int {
		child := exec.Command(must(os.Executable()), memoryCommand, what, *buildDir)
		child.Stderr = os.Stderr
		return must(strconv.Atoi(string(must(child.Output()))))
	}
	return func(int) measure.Sample {
		own := memoryWith("executables")
		return bytesSample(memoryWith("model")-own, fmt.Sprintf("XLA's own is %d MB", own/1e6))
	}
}

// runOnZeros runs the executable on every device at once. Its arguments view pages that are never written, and so
// take no memory.
func runOnZeros(c *pjrt.Client, exe *pjrt.Executable, runs int) {
	zeros := must(syscall.Mmap(-1, 0, 1<<27, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON))
	var group sync.WaitGroup
	for _, d := range c.AddressableDevices() {
		group.Go(func() {
			var args []*pjrt.Buffer
			for _, shape := range exe.Params() {
				args = append(args, must(pjrt.NewBufferView(d, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&zeros[0]), Size: len(zeros)}, shape)))
			}
			for range runs {
				fetch(must(exe.Run(ctx, args)))
			}
		})
	}
	group.Wait()
}

var (
	privateMemory  = regexp.MustCompile(`RssAnon:\s*(\d+) kB`)
	weightMappings = regexp.MustCompile(`\.safetensors\nSize:\s*(\d+) kB`)
)

// printMemory counts the process's private memory, and the whole of each mapping of weights, touched or not.
func printMemory(what, build string) {
	const devices, calls = 4, 16
	*buildDir = build
	c := must(pjrt.NewClient("cpu", pjrt.CPUDeviceCount(devices)))
	defer c.Close()
	if what == "model" {
		m := must(model.Load(ctx, c, miniLMDir, model.Cache(miniLMCache())))
		defer m.Close()
		var group sync.WaitGroup
		for range calls {
			group.Go(func() { embed(m, miniLMInputs(16)) })
		}
		group.Wait()
	} else {
		described := must(manifest.Read(os.DirFS(miniLMDir)))
		var executables []*pjrt.Executable
		for _, p := range described.Entries[0].Programs {
			executables = append(executables, compileMiniLM(c, p))
		}
		defer runtime.KeepAlive(executables)
		runOnZeros(c, executables[0], calls/devices)
	}
	debug.FreeOSMemory()
	total := 0
	for file, pattern := range map[string]*regexp.Regexp{"/proc/self/status": privateMemory, "/proc/self/smaps": weightMappings} {
		for _, match := range pattern.FindAllSubmatch(must(os.ReadFile(file)), -1) {
			total += 1024 * must(strconv.Atoi(string(match[1])))
		}
	}
	fmt.Print(total)
}
