package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/benchmarks/measure"
)

var differentiated = slices.Concat(scienceKernels, gradBenchKernels)

// gradientPeers have the targets for the geometric means.
var gradientPeers = []struct {
	name, title string
	mean        target
}{
	{"value", "our value alone", atMost(4)},
	{"xla", "`jax.grad` of plain JAX", atMost(0.7)},
	{"warp", "Warp's backward kernel, which uses one core", atMost(0.5)},
}

// gradientRows are named grad/CORES/KERNEL/PEER, and grad/memory.
func gradientRows() []row {
	var rows []row
	for i, on := range coreTitles {
		cores := i + 1
		for _, k := range differentiated {
			for _, peer := range gradientPeers {
				if smokeOmits(cores, peer.name) {
					continue
				}
				rows = append(rows, row{
					fmt.Sprintf("grad/%d/%s/%s", cores, k.name, peer.name), k.work + ", with its gradient, " + on, peer.title,
					onCores(cores, "gradient", "compiled", k.name), onCores(cores, "gradient", peer.name, k.name), target{mostRounds: kernelRounds},
				})
			}
		}
	}
	return append(rows, row{
		"grad/memory", "Peak memory for the gradient of the chain of equations, at 1,000 steps", "`jax.grad` of a `scan`, with no `checkpoint`",
		peakMemory("compiled"), peakMemory("xla"), target{ratio: 0.1, inBytes: true, mostRounds: 3},
	})
}

func peakMemory(who string) setup {
	return func() measure.Side {
		return func(int) measure.Sample {
			child := exec.Command(*python, filepath.Join("worker", "memory.py"), filepath.Join(*buildDir, "kernels.so"), who, "1000")
			child.Stderr = os.Stderr
			// Less than a page does not show.
			return bytesSample(max(os.Getpagesize(), must(strconv.Atoi(strings.TrimSpace(string(must(child.Output())))))), "")
		}
	}
}

func gradientSummaries() []summary {
	var summaries []summary
	for i, on := range coreTitles {
		prefix := fmt.Sprintf("grad/%d/", i+1)
		for _, peer := range gradientPeers {
			summaries = append(summaries, summary{
				row{name: prefix + "mean/" + peer.name, work: fmt.Sprintf("Value and gradient of %d kernels, %s", len(differentiated), on), peerName: peer.title, target: peer.mean},
				oneOf(prefix, namesOf(differentiated), "/"+peer.name), geometricMean,
			})
		}
	}
	return summaries
}
