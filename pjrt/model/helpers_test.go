package model_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
	"github.com/xlacall/xlacall/xlaffi"
)

// sighting is what a handler saw of its operand.
type sighting struct {
	address uintptr
	device  int
}

// watcher is user data that the handlers call with each sighting.
var watcher = xlaffi.NewType[func(sighting) error]("model_test.Watcher")

func watch(c xlaffi.Call, data []float32) error {
	fn, ok := watcher.Get(c)
	device, err := c.DeviceOrdinal()
	if !ok || err != nil {
		return err
	}
	return fn(sighting{uintptr(unsafe.Pointer(&data[0])), device})
}

func into(s *sighting) pjrt.RunOption {
	return watcher.With(func(seen sighting) error {
		*s = seen
		return nil
	})
}

type probeParams struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"alias=X"`
}

type lookParams struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32]
}

var handlers = []*xlaffi.Handler{
	xlaffi.Define("model_probe", func(c xlaffi.Call, p probeParams) error { return watch(c, p.Y.Data()) }),
	xlaffi.Define("model_look", func(c xlaffi.Call, p lookParams) error {
		p.Y.Data()[0] = p.X.Data()[1]
		return watch(c, p.X.Data())
	}),
	shiftRows, late,
}

func newClient(t *testing.T, devices int) *pjrt.Client {
	t.Helper()
	client, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(devices))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	require.NoError(t, xlaffi.Register(client, handlers...))
	require.NoError(t, callback.Register(client))
	return client
}

// load is lazy, so that a test compiles only what it calls.
func load(t *testing.T, client *pjrt.Client, dir string, opts ...model.Option) *model.Model {
	t.Helper()
	m, err := model.Load(t.Context(), client, dir, append(opts, model.Lazy())...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return m
}

func weighted(t *testing.T, devices int) *model.Model {
	return load(t, newClient(t, devices), modeltest.Copy(t, "weighted"))
}

func array[T dtype.Element](values []T, dims ...int) *pjrt.HostArray {
	a, err := pjrt.ArrayOf(values, dims...)
	if err != nil {
		panic(err)
	}
	return a.HostArray
}

type caller interface {
	Call(context.Context, string, model.Inputs, ...pjrt.RunOption) (model.Results, error)
}

func call(t *testing.T, c caller, entry string, inputs model.Inputs, opts ...pjrt.RunOption) model.Results {
	t.Helper()
	results, err := c.Call(t.Context(), entry, inputs, opts...)
	require.NoError(t, err)
	return results
}

func values[T dtype.Element](t *testing.T, results model.Results, name string, dims ...int) []T {
	t.Helper()
	a, err := model.Result[T](results, name)
	require.NoError(t, err)
	require.Equal(t, pjrt.NewShape(dtype.Of[T](), dims...).String(), a.String())
	return a.Data()
}

// checkWeights fails unless the model has the weights of package modeltest.
func checkWeights(t *testing.T, m *model.Model) {
	t.Helper()
	results := call(t, m, "scale", model.Inputs{"x": array([]float32{10}, 1, 1), "mask": array([]int32{1}, 1, 1)})
	assert.Equal(t, []float32{20.5, 29}, values[float32](t, results, "scaled", 1, 1, 2))
}

func write[T string | []byte](t *testing.T, dir, name string, content T) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
}

// editManifest replaces the first occurrence of old, in a manifest with no white space.
func editManifest(t *testing.T, dir, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "xlacall.json"))
	require.NoError(t, err)
	compact := strings.Join(strings.Fields(string(text)), "")
	require.Contains(t, compact, old)
	write(t, dir, "xlacall.json", strings.Replace(compact, old, replacement, 1))
}

// stall starts a call whose handler blocks, and returns once it does. The function that it returns lets the call end.
func stall(t *testing.T, c caller, entry string, inputs model.Inputs) (seen sighting, finish func() error) {
	t.Helper()
	return stallWith(t, func(wait pjrt.RunOption) error {
		_, err := c.Call(t.Context(), entry, inputs, wait)
		return err
	})
}

func stallWith(t *testing.T, run func(pjrt.RunOption) error) (seen sighting, finish func() error) {
	t.Helper()
	entered, proceed, done := make(chan sighting), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- run(watcher.With(func(s sighting) error {
			entered <- s
			select {
			case <-proceed:
			case <-t.Context().Done():
			}
			return nil
		}))
	}()
	select {
	case seen = <-entered:
	case err := <-done:
		require.FailNow(t, "the call ended without reaching its handler", "%v", err)
	}
	return seen, func() error {
		close(proceed)
		return <-done
	}
}
