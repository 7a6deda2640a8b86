package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

type kernel struct{ name, work string }

// The kernels of the packages compiled, shapes and gradients.
var (
	simpleKernels = []kernel{
		{"gelu", "GELU of f32[262144]"},
		{"softmax", "Softmax of f32[256,1024]"},
		{"layer_norm", "Layer norm of f32[256,1024]"},
		{"potential", "Potential of 1,024 bodies"},
		{"lookup", "262,144 reads of a table"},
		{"formula", "`Log`, `Erf` and `Sin` of f64[65536]"},
		{"hash", "Hash of u32[262144]"},
		{"kepler", "Kepler's equation on f64[65536]"},
		{"histogram", "Histogram of f32[262144], with atomics"},
		{"gelu_bf16", "GELU of bf16[262144]"},
	}
	largeKernels = []kernel{
		{"stencil", "Stencil on one f32[1024,1024]"},
		{"bodies", "Energy of one f64[1024,3] of bodies"},
	}
	shapeKernels = []kernel{
		{"smooth", "Moving average along each row of f32[256,1024]"},
		{"lorenz", "100 steps of 4,096 Lorenz systems"},
		{"lorenz_unrolled", "100 steps of 4,096 Lorenz systems, unrolled by hand"},
		{"nearest", "Nearest of 32 centres to each row of f32[16384,8]"},
		{"product", "Product of f32[4096,8,8] and one f32[8,8]"},
		{"trace", "65,536 rays among 16 spheres"},
		{"over_root", "`x / Sqrt(y)` of f32[32768]"},
	}
	scienceKernels = []kernel{
		{"softdtw", "Soft time warping of 16 pairs of series"},
		{"lennardjones", "Lennard-Jones energy of 4 boxes of 512 atoms"},
		{"pendulum", "200 steps of 128 double pendulums"},
		{"gridsample", "262,144 bilinear samples of one image"},
		{"layers", "Reflectance of 21 films at 1,024 wavelengths"},
	}
	gradBenchKernels = []kernel{
		{"lse", "Log-sum-exp of one f64[262144]"},
		{"llsq", "Error of one polynomial of 64 terms at 16,392 points"},
		{"ode", "100 steps of one chain of 1,000 equations"},
		{"ba", "Bundle adjustment's residuals for 32,768 observations"},
		{"lstm", "Loss of one LSTM on 1,024 rows"},
	}
	allKernels = slices.Concat(simpleKernels, largeKernels, shapeKernels, scienceKernels, gradBenchKernels)
)

func namesOf(kernels []kernel) []string {
	var names []string
	for _, k := range kernels {
		names = append(names, k.name)
	}
	return names
}

// kernelPeer is what compiled kernels are timed against.
type kernelPeer struct {
	name, title string
	kernels     []kernel
	target      target
}

// contenders are the peers of which the fastest counts.
var contenders = []string{"cpp", "ispc", "numba", "xla"}

func kernelPeers() []kernelPeer {
	var inISPC []kernel
	if _, err := os.Stat(filepath.Join(*buildDir, "ispc.so")); err == nil {
		// The files in peers/kernels say why these are missing.
		missing := []string{"formula", "softdtw", "pendulum", "layers", "lstm"}
		inISPC = slices.DeleteFunc(slices.Clone(allKernels), func(k kernel) bool { return slices.Contains(missing, k.name) })
	}
	return []kernelPeer{
		{"cpp", "C++", allKernels, target{}},
		{"ispc", "ISPC", inISPC, target{}},
		{"numba", "numba", allKernels, target{}},
		{"xla", "plain JAX", allKernels, target{}},
		{"warp", "Warp, which uses one core", simpleKernels, target{}},
		{"plain", "a plain Go handler", slices.Concat(simpleKernels, scienceKernels), atMost(1)},
		{"limit", "the machine's limit", allKernels, target{}},
	}
}

// coreTitles has the numbers of cores that the kernels are timed on, from 1.
var coreTitles = []string{"one core", "two cores"}

// kernelRounds is the most rounds for these rows, which are many.
const kernelRounds = 7

// onCores is the side of a "kernel" or a "gradient" that is run by who.
func onCores(cores int, function, who, name string) setup {
	if slices.Contains([]string{"compiled", "value", "plain", "xla"}, who) {
		return workerCommand{*python, "main.py", cores}.side(function, who, name)
	}
	return workerCommand{*peersPython, "peers.py", cores}.side(function, who, name)
}

// smokeOmits reports whether a check of all results can do without a row. It needs each side once, and the other
// compilers are slow to install and to run.
func smokeOmits(cores int, peer string) bool {
	return smoke() && (cores == 1 || peer == "ispc" || peer == "numba" || peer == "warp")
}

// compiledRows are named kernel/CORES/KERNEL/PEER, and cores/KERNEL.
func compiledRows() []row {
	var rows []row
	for i, on := range coreTitles {
		cores := i + 1
		for _, k := range allKernels {
			for _, peer := range kernelPeers() {
				if !slices.Contains(peer.kernels, k) || smokeOmits(cores, peer.name) {
					continue
				}
				peer.target.mostRounds = kernelRounds
				rows = append(rows, row{
					fmt.Sprintf("kernel/%d/%s/%s", cores, k.name, peer.name), k.work + ", " + on, peer.title,
					onCores(cores, "kernel", "compiled", k.name), onCores(cores, "kernel", peer.name, k.name), peer.target,
				})
			}
		}
	}
	for _, k := range largeKernels {
		if !smoke() {
			rows = append(rows, row{
				"cores/" + k.name, k.work + ", two cores", "one core",
				onCores(2, "kernel", "compiled", k.name), onCores(1, "kernel", "compiled", k.name), faster(1.7),
			})
		}
	}
	return rows
}

func compiledSummaries() []summary {
	const fastest = "the fastest of C++, ISPC, numba and JAX"
	var summaries []summary
	for i, on := range coreTitles {
		prefix := fmt.Sprintf("kernel/%d/", i+1)
		heading := func(name, work, peer string, t target) row {
			return row{name: prefix + name, work: work + ", " + on, peerName: peer, target: t}
		}
		for _, k := range allKernels {
			summaries = append(summaries, summary{heading(k.name+"/fastest", k.work, fastest, atMost(1.5)), oneOf(prefix+k.name+"/", contenders, ""), worst})
		}
		for _, peer := range append(kernelPeers(), kernelPeer{"fastest", fastest, allKernels, atMost(0.7)}) {
			work := fmt.Sprintf("%d compiled kernels", len(peer.kernels))
			summaries = append(summaries, summary{heading("mean/"+peer.name, work, peer.title, peer.target), oneOf(prefix, namesOf(peer.kernels), "/"+peer.name), geometricMean})
		}
		summaries = append(summaries,
			summary{heading("worst/fastest", "The worst kernel", fastest, atMost(1.5)), oneOf(prefix, namesOf(allKernels), "/fastest"), worst},
			summary{heading("worst/plain", "The worst of five jobs from science", "its plain Go function", atMost(1)), oneOf(prefix, namesOf(scienceKernels), "/plain"), worst},
		)
	}
	return summaries
}
