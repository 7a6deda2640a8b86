package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	serving "github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
	"github.com/xlacall/xlacall/xlaffi"
)

// offsets gives what the model "joined" adds to a request's rows.
var offsets = xlaffi.NewType[func() (float32, error)]("soak.Offset")

type likeParams struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

func passOn(_ xlaffi.Call, p likeParams) error {
	copy(p.Y.Data(), p.X.Data())
	return nil
}

var joinedHandlers = []*xlaffi.Handler{
	xlaffi.Define("model_probe", func(xlaffi.Call, struct {
		X xlaffi.Arg[float32]
		Y xlaffi.Result[float32] `xla:"alias=X"`
	}) error {
		return nil
	}),
	xlaffi.Define("model_late", passOn),
	xlaffi.Define("model_shift", func(c xlaffi.Call, p likeParams) error {
		return c.EachRow(p.X.Dim(0), func(c xlaffi.Call, row int) error {
			offset, _ := offsets.Get(c)
			amount, err := offset()
			p.Y.Data()[row*p.X.Dim(1)] = p.X.Data()[row*p.X.Dim(1)] + amount
			return err
		})
	}),
}

var errOwnFault = errors.New("the request's own fault")

// callJoined makes one random call, and returns what is wrong with its outcome.
func callJoined(m *serving.Model, random *rand.Rand) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	rows, amount := 1+random.IntN(3), float32(random.IntN(1000))
	x, want := make([]float32, rows), make([]float32, rows)
	for i := range x {
		x[i] = float32(random.IntN(1000))
		want[i] = x[i] + amount
	}
	var fault, excused error
	switch random.IntN(10) {
	case 0:
		fault, excused = errOwnFault, errOwnFault
	case 1:
		excused = context.Canceled
		go cancel()
	}
	var seen []float32
	results, err := m.Call(ctx, "shift", serving.Inputs{"x": must(pjrt.ArrayOf(x, rows, 1)).HostArray, "factor": pjrt.Scalar[float32](1).HostArray},
		offsets.With(func() (float32, error) { return amount, fault }),
		callback.Named("first", func(_ xlaffi.Call, p callback.Params) error {
			seen = append(seen, must(xlaffi.View[float32](p.Args[0].AnyBuffer))...)
			copy(p.Results[0].Bytes(), p.Args[0].Bytes())
			return nil
		}))
	switch {
	case errors.Is(err, serving.ErrQueueFull), err != nil && errors.Is(err, excused):
		return nil
	case err != nil:
		return err
	case fault != nil:
		return errors.New("a call succeeded although its handler failed")
	}
	if got := must(serving.Result[float32](results, "first")).Data(); !slices.Equal(got, want) || !slices.Equal(seen, want) {
		return fmt.Errorf("expected %v, got %v, and the callback saw %v", want, got, seen)
	}
	return nil
}

// converse adds to a session, a fork of that and a restored copy of the fork.
func converse(m *serving.Model, random *rand.Rand) error {
	ctx, total := context.Background(), float32(0)
	add := func(s *serving.Session, err error) (*serving.Session, error) {
		if err != nil {
			return nil, err
		}
		amount := float32(random.IntN(1000))
		results, err := s.Call(ctx, "add", serving.Inputs{"amounts": must(pjrt.ArrayOf([]float32{amount}, 1)).HostArray})
		if total += amount; err == nil && must(serving.Result[float32](results, "total")).At() != total {
			err = errors.New("the total is wrong")
		}
		return s, err
	}
	s, err := add(m.NewSession(nil))
	if err != nil {
		return errors.Join(err, s.Close())
	}
	defer s.Close()
	fork, err := add(s.Fork(ctx))
	if err != nil {
		return errors.Join(err, fork.Close())
	}
	defer fork.Close()
	var file bytes.Buffer
	if err := fork.Save(ctx, &file); err != nil {
		return err
	}
	restored, err := add(m.RestoreSession(ctx, &file))
	return errors.Join(err, restored.Close())
}

func TestModelsAreSwappedUnderLoad(t *testing.T) {
	client, cache := openClient(t), t.TempDir()
	require.NoError(t, xlaffi.Register(client, joinedHandlers...))
	require.NoError(t, callback.Register(client))
	for name, c := range map[string]struct {
		use  func(*serving.Model, *rand.Rand) error
		opts []serving.Option
	}{"joined": {callJoined, []serving.Option{serving.MaxWaiting(workers / 4)}}, "small": {converse, nil}} {
		t.Run(name, func(t *testing.T) {
			var waiting atomic.Int64
			observe := serving.Observe(func(e serving.Event) {
				waiting.Add(map[serving.EventKind]int64{serving.WaitBegan: 1, serving.WaitEnded: -1}[e.Kind])
			})
			dir, start := modeltest.Copy(t, name), censusAtRest(client)
			load := func() *serving.Model {
				return must(serving.Load(t.Context(), client, dir, append(c.opts, observe, serving.Cache(cache), serving.Lazy())...))
			}
			m := load()
			var memory memoryLog
			for round := range sized(1, rounds) {
				timer := watchdog("swapping")
				var served atomic.Int64
				var callers sync.WaitGroup
				for i := range workers / 2 {
					callers.Go(func() {
						random := rand.New(rand.NewPCG(uint64(round), uint64(i)))
						for range sized(20, 500) {
							assert.NoError(t, c.use(m, random))
							// The callers swap, so that each swap meets the others' calls.
							if served.Add(1)%int64(sized(100, 500)) == 0 {
								other := load()
								assert.NoError(t, errors.Join(m.Swap(other), other.Drain(t.Context())))
							}
						}
					})
				}
				callers.Wait()
				timer.Stop()
				memory.sample(t)
			}
			require.NoError(t, m.Drain(t.Context()))
			assert.Zero(t, waiting.Load())
			requireNoLeak(t, client, start)
			memory.assertFlat(t, mebibyte, 8*mebibyte)
		})
	}
}
