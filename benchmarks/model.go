package main

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing/fstest"
	"time"

	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/model/safetensors"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

// miniLMDir is all-MiniLM-L6-v2 at six sizes, as examples/embed exports it.
const miniLMDir = "../build/minilm"

func modelRows() []row {
	const bare = "`Run`, with the inputs on the device and no download"
	return []row{
		{"model/call/tiny", "`Model.Call` of an f32[4] addition", bare, tinyCalls, tiny.runs(1), target{mostExtra: 5 * time.Microsecond}},
		{"model/call/minilm", "`Model.Call` of MiniLM, 16 tokens", bare, miniLMCalls(16), miniLMRuns, atMost(1.05)},
		{"model/memory", "MiniLM on 4 devices at 6 sizes, less XLA's own memory", "the weights", miniLMMemory, weightsSize, target{ratio: 1.2, inBytes: true, mostRounds: 3}},
		{"model/start", "`Load` of MiniLM at 6 sizes, from the cache", "no cache", cachedStarts, starts(), target{ratio: 1.0 / 5, mostRounds: 3}},
		{"model/jax/16", "MiniLM, 16 tokens", "JAX 0.10.2", miniLMCalls(16), miniLMInJAX(16), target{}},
		{"model/jax/128", "MiniLM, 128 tokens", "JAX 0.10.2", miniLMCalls(128), miniLMInJAX(128), target{}},
	}
}

func tinyCalls() measure.Side {
	m := must(model.LoadFS(ctx, client(), fstest.MapFS{manifest.SoleProgram: {Data: tiny.code}}))
	inputs := model.Inputs{"in0": must(pjrt.ArrayOf([]float32{1, 1, 1, 1}, 4)).HostArray}
	return func(n int) measure.Sample {
		var results model.Results
		s := measure.Time(n, func() {
			for range n {
				results = must(m.Call(ctx, manifest.SoleEntry, inputs))
			}
		})
		expectEqual(slices.Repeat([]float32{tiny.want}, 4), must(model.Result[float32](results, "out0")).Data())
		return s
	}
}

func miniLMCache() string { return filepath.Join(*buildDir, "executables") }

var miniLM = sync.OnceValue(func() *model.Model { return must(model.Load(ctx, client(), miniLMDir, model.Cache(miniLMCache()))) })

func someTokens(length int) []int32 {
	ids := make([]int32, length)
	for i := range ids {
		ids[i] = int32(1000 + 97*i)
	}
	return ids
}

func miniLMInputs(length int) model.Inputs {
	return model.Inputs{
		"ids":  must(pjrt.ArrayOf(someTokens(length), 1, length)).HostArray,
		"mask": must(pjrt.ArrayOf(slices.Repeat([]int32{1}, length), 1, length)).HostArray,
	}
}

func embed(m *model.Model, inputs model.Inputs) []float32 {
	return must(model.Result[float32](must(m.Call(ctx, "embed", inputs)), "embedding")).Data()
}

// miniLMCalls is checked by its peers, which compare their embedding with its own.
func miniLMCalls(length int) setup {
	return func() measure.Side {
		m, inputs := miniLM(), miniLMInputs(length)
		return func(n int) measure.Sample {
			embed(m, inputs) // As under JAX, one call warms the processor's caches.
			return measure.Time(n, func() {
				for range n {
					embed(m, inputs)
				}
			})
		}
	}
}

// miniLMRuns runs the smallest program by hand, on copies of the weights.
func miniLMRuns() measure.Side {
	described := must(manifest.Read(os.DirFS(miniLMDir)))
	exe := compileMiniLM(client(), described.Entries[0].Programs[0])
	tensors := loadWeights(described)
	defer tensors.Release()
	var args []*pjrt.Buffer
	for _, w := range described.Weights {
		args = append(args, must(pjrt.FromHost(client(), must(pjrt.HostArrayOf(w.Type, tensors.Data[w.Name], w.Dims(nil)...)))))
	}
	inputs := miniLMInputs(16)
	args = append(args, must(pjrt.FromHost(client(), inputs["ids"])), must(pjrt.FromHost(client(), inputs["mask"])))
	want := embed(miniLM(), inputs)
	return func(n int) measure.Sample {
		expectEqual(want, fetch(must(exe.Run(ctx, args))))
		return measure.Time(n, func() {
			for range n {
				check(must(exe.Run(ctx, args))[0].Close())
			}
		})
	}
}

func compileMiniLM(c *pjrt.Client, p manifest.Program) *pjrt.Executable {
	return must(c.CompileCached(ctx, miniLMCache(), must(os.ReadFile(filepath.Join(miniLMDir, p.File))), pjrt.Portable()))
}

func loadWeights(m *manifest.Manifest) *safetensors.Tensors {
	var wanted []safetensors.Want
	for _, w := range m.Weights {
		wanted = append(wanted, safetensors.Want{Name: w.Name, Type: w.Type, Dims: w.Dims(nil)})
	}
	return must(safetensors.Load(ctx, os.DirFS(miniLMDir), m.WeightsFile, wanted))
}

func cachedStarts() measure.Side {
	miniLM() // This fills the cache.
	return starts(model.Cache(miniLMCache()))()
}

func starts(opts ...model.Option) setup {
	return func() measure.Side {
		inputs := miniLMInputs(16)
		want := embed(miniLM(), inputs)
		return func(int) measure.Sample {
			var m *model.Model
			s := measure.Time(1, func() { m = must(model.Load(ctx, client(), miniLMDir, opts...)) })
			defer m.Close()
			expectEqual(want, embed(m, inputs))
			return s
		}
	}
}

var embeddingWorker = sync.OnceValue(func() worker {
	command := exec.Command(*python, "worker/embedding.py", miniLMDir)
	command.Stderr = os.Stderr
	w := worker{json.NewEncoder(must(command.StdinPipe())), json.NewDecoder(must(command.StdoutPipe()))}
	check(command.Start())
	return w
})

func miniLMInJAX(length int) setup {
	return func() measure.Side {
		w, ours := embeddingWorker(), embed(miniLM(), miniLMInputs(length))
		return func(n int) measure.Sample {
			var reply struct {
				measure.Sample
				Embedding []float32
			}
			check(w.requests.Encode(map[string]any{"ids": someTokens(length), "n": n}))
			check(w.replies.Decode(&reply))
			if !slices.EqualFunc(ours, reply.Embedding, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
				panic(fmt.Sprintf("wrong result: JAX's embedding starts with %v, and ours with %v", reply.Embedding[:4], ours[:4]))
			}
			return reply.Sample
		}
	}
}
