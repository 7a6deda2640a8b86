package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing/fstest"
	"time"

	"github.com/xlacall/xlacall/benchmarks/measure"
	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

func serveRows() []row {
	return []row{
		{"serve/batching", "MiniLM, 32 concurrent callers of one text of 16 tokens each", "no batching", crowd(32), crowd(32, model.NoBatching()), target{ratio: 1 / 2.5, mostRounds: 7}},
		{"serve/alone", "The same with one caller", "no batching", crowd(1), crowd(1, model.NoBatching()), atMost(1.05)},
		{"serve/stalled", "Quick calls beside 64 stalled streams, 99th percentile", "none stalled", quickCalls(64), quickCalls(0), atMost(2)},
		{"serve/swap", "Memory after 100 swaps of MiniLM under load, with no failed call", "after 10 swaps", swapMemory(true), swapMemory(false), target{ratio: 1.05, inBytes: true, mostRounds: 1}},
	}
}

// text is one caller's inputs, and the embedding that they give in a run of their own.
type text struct {
	inputs model.Inputs
	want   []float32
}

func someTexts(m *model.Model, n int) []text {
	texts := make([]text, n)
	for i := range texts {
		ids, inputs := someTokens(16), miniLMInputs(16)
		ids[1] += int32(i)
		inputs["ids"] = must(pjrt.ArrayOf(ids, 1, len(ids))).HostArray
		texts[i] = text{inputs, embed(m, inputs)}
	}
	return texts
}

// expect allows for rounding, since a batch is another program.
func (t text) expect(got []float32) {
	if !slices.EqualFunc(t.want, got, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
		panic(fmt.Sprintf("wrong result: expected %v, got %v", t.want[:4], got[:4]))
	}
}

// crowd has each caller make its next call as soon as it has an answer.
func crowd(callers int, opts ...model.Option) setup {
	// Several calls each, so that the start and the end of a sample weigh little.
	const callsEach = 4
	return func() measure.Side {
		m := must(model.Load(ctx, client(), miniLMDir, append(opts, model.Cache(miniLMCache()), model.Lazy())...))
		texts := someTexts(m, callers)
		return func(n int) measure.Sample {
			return measure.Time(callers*callsEach*n, func() {
				var group sync.WaitGroup
				for _, t := range texts {
					group.Go(func() {
						for range callsEach * n {
							t.expect(embed(m, t.inputs))
						}
					})
				}
				group.Wait()
			})
		}
	}
}

const streamLength = 128

// streaming doubles an array, and then sends a count to the callback "count" as often as its argument says. The array
// is large enough for the program to need a device to itself.
const streaming = `func.func @main(%end: tensor<i32>, %x: tensor<4096xf32>) -> tensor<4096xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last = stablehlo.while(%i = %zero) : tensor<i32> cond {
    %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    stablehlo.custom_call @xlacall_callback(%i) {api_version = 4 : i32, has_side_effect = true, backend_config = {name = "count"}} : (tensor<i32>) -> ()
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  %y = stablehlo.add %x, %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}`

// quickCalls times calls that stream nothing, while that many readers have stopped after the first value of theirs.
func quickCalls(stalled int) setup {
	return func() measure.Side {
		check(callback.Register(client()))
		m := must(model.LoadFS(ctx, client(), fstest.MapFS{manifest.SoleProgram: {Data: []byte(streaming)}}))
		ones := must(pjrt.ArrayOf(slices.Repeat([]float32{1}, 4096), 4096)).HostArray
		call := func(ctx context.Context, length int32, opts ...pjrt.RunOption) (model.Results, error) {
			return m.Call(ctx, manifest.SoleEntry, model.Inputs{"in0": pjrt.Scalar(length).HostArray, "in1": ones}, opts...)
		}
		stream := callback.Stream(ctx, streamLength, func(ctx context.Context, send callback.Func) error {
			_, err := call(ctx, streamLength, callback.Named("count", send))
			return err
		})
		return func(int) measure.Sample {
			var stopped, finished sync.WaitGroup
			resume := make(chan struct{})
			for range stalled {
				stopped.Add(1)
				finished.Go(func() {
					read := 0
					for _, err := range stream {
						if check(err); read == 0 {
							stopped.Done()
							<-resume
						}
						read++
					}
					expectEqual([]float32{streamLength}, []float32{float32(read)})
				})
			}
			stopped.Wait()
			times := make([]time.Duration, 2000)
			for i := range times {
				start := time.Now()
				results := must(call(ctx, 0))
				times[i] = time.Since(start)
				expectEqual([]float32{2}, must(model.Result[float32](results, "out0")).Data()[:1])
			}
			close(resume)
			finished.Wait()
			slices.Sort(times)
			return measure.Sample{Elapsed: times[len(times)*99/100], Operations: 1}
		}
	}
}
