package xlaffi_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

var sharedClient = sync.OnceValues(func() (*pjrt.Client, error) { return pjrt.NewClient("cpu") })

func cpu(t testing.TB) *pjrt.Client {
	t.Helper()
	client, err := sharedClient()
	require.NoError(t, err)
	return client
}

func newClient(t testing.TB) *pjrt.Client {
	t.Helper()
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

var targets atomic.Int64

// target returns a name that is free, since registration lasts as long as the process.
func target() string { return fmt.Sprintf("target%d", targets.Add(1)) }

func define[P any](t testing.TB, fn func(xlaffi.Call, P) error, opts ...xlaffi.Option) *xlaffi.Handler {
	t.Helper()
	return register(t, xlaffi.Define(target(), fn, opts...))
}

func register(t testing.TB, h *xlaffi.Handler) *xlaffi.Handler {
	t.Helper()
	require.NoError(t, xlaffi.Register(cpu(t), h))
	return h
}

// calling returns the program with @TARGET as h and TYPED as the attribute that selects the typed FFI.
func calling(h *xlaffi.Handler, program string) []byte {
	return []byte(strings.NewReplacer("@TARGET", "@"+h.Name(), "TYPED", "api_version = 4 : i32").Replace(program))
}

func compile(t testing.TB, program []byte, opts ...pjrt.CompileOption) *pjrt.Executable {
	t.Helper()
	return compileOn(t, cpu(t), program, opts...)
}

func compileOn(t testing.TB, client *pjrt.Client, program []byte, opts ...pjrt.CompileOption) *pjrt.Executable {
	t.Helper()
	exe, err := client.Compile(t.Context(), program, opts...)
	require.NoError(t, err, "%s", program)
	t.Cleanup(func() { _ = exe.Close() })
	return exe
}

func callSite(t testing.TB, h *xlaffi.Handler, attrs map[string]any, operands ...pjrt.Shape) *xlaffi.CallSite {
	t.Helper()
	site, err := h.CallSite(xlaffi.Use{Operands: operands, Attrs: attrs})
	require.NoError(t, err)
	return site
}

func op(t testing.TB, site *xlaffi.CallSite, operands ...string) string {
	t.Helper()
	text, err := site.Op(operands...)
	require.NoError(t, err)
	return text
}

func f32(dims ...int) pjrt.Shape { return pjrt.NewShape(dtype.F32, dims...) }

func upload[T dtype.Element](t testing.TB, data []T, dims ...int) *pjrt.Buffer {
	t.Helper()
	b, err := pjrt.FromSlice(cpu(t), data, dims...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func vector[T dtype.Element](t testing.TB, data ...T) *pjrt.Buffer {
	t.Helper()
	return upload(t, data, len(data))
}

func download[T dtype.Element](t testing.TB, b *pjrt.Buffer) []T {
	t.Helper()
	data, err := pjrt.ToSlice[T](t.Context(), b)
	require.NoError(t, err)
	return data
}

func run(t testing.TB, exe *pjrt.Executable, args ...*pjrt.Buffer) []*pjrt.Buffer {
	t.Helper()
	results, err := exe.Run(t.Context(), args)
	require.NoError(t, err)
	return results
}

// apply runs a handler that declares its results.
func apply(t testing.TB, h *xlaffi.Handler, attrs map[string]any, args ...*pjrt.Buffer) []*pjrt.Buffer {
	t.Helper()
	var operands []pjrt.Shape
	for _, b := range args {
		operands = append(operands, b.Shape())
	}
	return run(t, compile(t, callSite(t, h, attrs, operands...).Program()), args...)
}

type unary struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

func addOne(_ xlaffi.Call, p unary) error {
	for i, x := range p.X.Data() {
		p.Y.Data()[i] = x + 1
	}
	return nil
}

// effect returns an executable with no parameters that calls fn once.
func effect(t testing.TB, fn func(xlaffi.Call) error, opts ...xlaffi.Option) (*xlaffi.Handler, *pjrt.Executable) {
	t.Helper()
	h := define(t, func(c xlaffi.Call, _ struct{}) error { return fn(c) }, append(opts, xlaffi.SideEffects())...)
	return h, compile(t, callSite(t, h, nil).Program())
}

// bothWays runs a test with a handler on XLA's thread, and with one on a goroutine.
func bothWays(t *testing.T, test func(t *testing.T, opts ...xlaffi.Option)) {
	t.Run("sync", func(t *testing.T) { test(t) })
	t.Run("async", func(t *testing.T) { test(t, xlaffi.Async()) })
}

// eventually collects garbage until done.
func eventually(t testing.TB, done func() bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		runtime.GC()
		return done()
	}, testenv.Patience(t), time.Millisecond)
}

// queuedProgram calls @TARGET, and has enough work for the CPU plugin to queue it and not run it inline.
const queuedProgram = `
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<64x64xf32>) {
  %y = stablehlo.custom_call @TARGET(%x) {TYPED} : (tensor<2xf32>) -> tensor<2xf32>
  %m = stablehlo.broadcast_in_dim %y, dims = [1] : (tensor<2xf32>) -> tensor<64x2xf32>
  %d = stablehlo.dot_general %m, %m, contracting_dims = [1] x [1] : (tensor<64x2xf32>, tensor<64x2xf32>) -> tensor<64x64xf32>
  return %y, %d : tensor<2xf32>, tensor<64x64xf32>
}`
