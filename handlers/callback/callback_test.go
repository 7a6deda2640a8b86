package callback_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func newClient(t *testing.T) *pjrt.Client {
	t.Helper()
	client, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	require.NoError(t, callback.Register(client))
	return client
}

func compile(t *testing.T, client *pjrt.Client, program []byte, defaults ...pjrt.RunOption) *pjrt.Executable {
	t.Helper()
	exe, err := client.Compile(t.Context(), program, pjrt.Defaults(defaults...))
	require.NoError(t, err)
	return exe
}

// scalars returns a program with one result for each dictionary, which a call with those attributes gives.
func scalars(target string, attrs ...string) []byte {
	var body string
	var names, types []string
	for i, a := range attrs {
		body += fmt.Sprintf("%%%d = stablehlo.custom_call @%s() {api_version = 4 : i32, backend_config = {%s}} : () -> tensor<i32>\n", i, target, a)
		names, types = append(names, fmt.Sprint("%", i)), append(types, "tensor<i32>")
	}
	return fmt.Appendf(nil, "func.func @main() -> (%s) {\n%sreturn %s : %[1]s\n}", strings.Join(types, ", "), body, strings.Join(names, ", "))
}

func give(value int32) callback.Func {
	return func(_ xlaffi.Call, p callback.Params) error {
		result, err := xlaffi.View[int32](p.Results[0].AnyBuffer)
		copy(result, slices.Repeat([]int32{value}, len(result)))
		return err
	}
}

func runScalars(ctx context.Context, exe *pjrt.Executable, opts ...pjrt.RunOption) (values []int32, err error) {
	results, err := exe.Run(ctx, nil, opts...)
	for _, result := range results {
		value, readErr := pjrt.ToSlice[int32](ctx, result)
		values, err = append(values, value...), errors.Join(err, readErr, result.Close())
	}
	return values, err
}

func TestResultsStartAtZero(t *testing.T) {
	client := newClient(t)
	increment := callback.Fallback(func(_ xlaffi.Call, p callback.Params) error {
		result, err := xlaffi.View[int32](p.Results[0].AnyBuffer)
		result[0]++
		return err
	})
	for _, h := range callback.Handlers() {
		exe := compile(t, client, scalars(h.Name(), `name = "a"`))
		for range 10 { // The allocator hands freed results out again.
			values, err := runScalars(t.Context(), exe, increment)
			require.NoError(t, err)
			require.Equal(t, []int32{1}, values, h.Name())
		}
	}
}

func TestACallWithNoResultsMustHaveASideEffect(t *testing.T) {
	_, err := newClient(t).Compile(t.Context(), []byte(`func.func @main() {
  stablehlo.custom_call @xlacall_callback() {api_version = 4 : i32, backend_config = {name = "report"}} : () -> ()
  return
}`))
	assert.ErrorContains(t, err, "add has_side_effect = true")
}

func TestBindingsAddUp(t *testing.T) {
	client := newClient(t)
	for _, h := range callback.Handlers() {
		program := scalars(h.Name(), `name = "a"`, `name = "0"`, `index = 0 : i32`, `index = 1 : ui64, extra = true`)
		exe := compile(t, client, program, callback.Named("a", give(1)), callback.Indexed(1, give(4)))
		for _, test := range []struct {
			opts []pjrt.RunOption
			want []int32
		}{
			{[]pjrt.RunOption{callback.Named("0", give(2)), callback.Indexed(0, give(3))}, []int32{1, 2, 3, 4}},
			{[]pjrt.RunOption{callback.Named("a", give(5)), callback.Named("a", give(6)), callback.Fallback(give(7))}, []int32{6, 7, 7, 4}},
			{[]pjrt.RunOption{callback.Fallback(give(7)), pjrt.ExecuteContext(callback.Fallback(give(8)))}, []int32{1, 8, 8, 4}},
		} {
			got, err := runScalars(t.Context(), exe, test.opts...)
			require.NoError(t, err)
			assert.Equal(t, test.want, got)
		}
		_, err := exe.Run(t.Context(), nil, callback.Indexed(0, give(3)))
		require.ErrorContains(t, err, `callback "0" is not bound (bound: ["a" 0 1])`)
		assert.Equal(t, pjrt.NotFound, pjrt.CodeOf(err))
	}
}

func TestConcurrentRunsHaveTheirOwnCallbacks(t *testing.T) {
	exe := compile(t, newClient(t), scalars("xlacall_callback_async", `name = "shared"`, `name = "own"`), callback.Named("shared", give(-1)))
	var group sync.WaitGroup
	for i := range int32(64) {
		group.Go(func() {
			got, err := runScalars(t.Context(), exe, callback.Named("own", give(i)))
			assert.NoError(t, err)
			assert.Equal(t, []int32{-1, i}, got)
		})
	}
	group.Wait()
}

func TestAsyncCallbacksLeaveTheThreadsFree(t *testing.T) {
	client, calls := newClient(t), max(16, 2*runtime.NumCPU())
	var attrs []string
	for i := range calls {
		attrs = append(attrs, fmt.Sprint("index = ", i))
	}
	for _, target := range []string{"xlacall_callback_async", "xla_ffi_python_cpu_callback"} {
		// XLA runs a program with few operations, or only small arrays, one operation at a time.
		exe := compile(t, client, bytes.ReplaceAll(scalars(target, attrs...), []byte("<i32>"), []byte("<1024xi32>")))
		ctx, cancel := context.WithDeadline(t.Context(), testenv.Deadline(t))
		var arrived atomic.Int32
		all := make(chan struct{})
		got, err := runScalars(ctx, exe, callback.Fallback(func(c xlaffi.Call, p callback.Params) error {
			if int(arrived.Add(1)) == calls {
				close(all)
			}
			select {
			case <-all:
				return give(1)(c, p)
			case <-c.Context().Done():
				return fmt.Errorf("only %d of %d calls were under way at once", arrived.Load(), calls)
			}
		}))
		cancel()
		require.NoError(t, err)
		assert.Equal(t, slices.Repeat([]int32{1}, 1024*calls), got)
	}
}

func TestErrors(t *testing.T) {
	client, sentinel := newClient(t), errors.New("sentinel")
	for attrs, want := range map[string]string{
		`nme = "a"`:             `expected one of the attributes "name" and "index", got [nme]`,
		`name = "a", index = 0`: `got [index name]`,
		`name = 1`:              `attribute "name"`,
		`index = -1`:            `attribute "index"`,
	} {
		_, err := client.Compile(t.Context(), scalars("xlacall_callback", attrs))
		require.ErrorContains(t, err, want)
	}

	exe := compile(t, client, scalars("xlacall_callback", `name = "a"`), callback.Named("a", give(1)))
	_, err := exe.Run(t.Context(), nil, callback.Named("a", func(xlaffi.Call, callback.Params) error { return sentinel }))
	require.ErrorIs(t, err, sentinel)
	for want, option := range map[string]pjrt.RunOption{
		`callback "a": sentinel`:        callback.Named("a", func(xlaffi.Call, callback.Params) error { return sentinel }),
		"panic: oops":                   callback.Named("a", func(xlaffi.Call, callback.Params) error { panic("oops") }),
		`bind "b": the function is nil`: callback.Named("b", nil),
		"there is no stage 9":           callback.Fallback(give(1), callback.AtStages(9)),
	} {
		_, err := exe.Run(t.Context(), nil, option)
		require.ErrorContains(t, err, want)
	}
	got, err := runScalars(t.Context(), exe)
	require.NoError(t, err)
	assert.Equal(t, []int32{1}, got)
}

func TestStagesAreOptIn(t *testing.T) {
	var seen []xlaffi.Stage
	note := func(c xlaffi.Call, _ callback.Params) error {
		seen = append(seen, c.Stage())
		return nil
	}
	all := callback.AtStages(xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize)
	use := xlaffi.Use{Attrs: map[string]any{"index": 0}, Results: []pjrt.Shape{}}
	site, err := callback.AsyncHandler().CallSite(use)
	require.NoError(t, err)
	_, err = compile(t, newClient(t), site.Program(), callback.Indexed(0, note, all)).Run(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, []xlaffi.Stage{xlaffi.Instantiate, xlaffi.Execute}, seen)

	for option, want := range map[*callback.Option][]xlaffi.Stage{
		&all: {xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize, xlaffi.Execute},
		{}:   {xlaffi.Execute},
	} {
		seen = nil
		config := xlaffitest.Config{Attrs: use.Attrs, Results: use.Results, AllStages: true, Options: []pjrt.RunOption{callback.Indexed(0, note, *option)}}
		_, err := xlaffitest.Run(t.Context(), callback.Handler(), config)
		require.NoError(t, err)
		assert.Equal(t, want, seen)
	}
}

func TestTokensAreLeftOutWhereverTheyAre(t *testing.T) {
	token, scalar := pjrt.NewShape(dtype.Token), pjrt.NewShape(dtype.S32)
	fn := func(c xlaffi.Call, p callback.Params) error {
		assert.Equal(t, "[f64[] pred[]] [s32[]]", fmt.Sprint(p.Args, p.Results))
		return give(1)(c, p)
	}
	config := xlaffitest.Config{Attrs: map[string]any{"index": 0}, Results: []pjrt.Shape{scalar, token}, Options: []pjrt.RunOption{callback.Fallback(fn)}}
	out, err := xlaffitest.Run(t.Context(), callback.Handler(), config, xlaffitest.Token(), xlaffitest.Scalar(1.0), xlaffitest.Token(), xlaffitest.Scalar(true))
	require.NoError(t, err)
	assert.Equal(t, []xlaffitest.Array{xlaffitest.Scalar[int32](1), xlaffitest.Token()}, out)
}

func TestNothingIsRetained(t *testing.T) {
	client := newClient(t)
	shared := compile(t, client, scalars("xlacall_callback_async", `name = "run"`, `name = "executable"`))
	serialized, err := shared.Serialize() // Loading is much quicker than compiling.
	require.NoError(t, err)

	var live atomic.Int32
	fresh := func(name string, value int32) pjrt.RunOption {
		captured := &[64]int32{value}
		live.Add(1)
		runtime.AddCleanup(captured, func(live *atomic.Int32) { live.Add(-1) }, &live)
		return callback.Named(name, func(c xlaffi.Call, p callback.Params) error {
			if captured[0] < 0 {
				return errors.New("negative")
			}
			return give(captured[0])(c, p)
		})
	}
	sites, records := cshim.Sites(), execution.Slots()
	var closed []*pjrt.Executable
	for i := range int32(1000) {
		exe, err := client.Deserialize(t.Context(), serialized, pjrt.Defaults(fresh("executable", i)))
		require.NoError(t, err)
		got, err := runScalars(t.Context(), exe, fresh("run", i+1), fresh(fmt.Sprint("unused", i), 0))
		require.NoError(t, err)
		require.Equal(t, []int32{i + 1, i}, got)
		require.NoError(t, exe.Close())
		closed = append(closed, exe)

		_, err = runScalars(t.Context(), shared, fresh("run", i), fresh("executable", -(i%2)))
		require.Equal(t, i%2 == 1, err != nil)
	}
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		runtime.GC()
		assert.Zero(t, live.Load(), "closures")
		assert.LessOrEqual(t, cshim.Sites(), sites, "call sites")
		assert.LessOrEqual(t, execution.Slots(), records, "records")
	}, testenv.Patience(t), 10*time.Millisecond)
	runtime.KeepAlive(closed)
	runtime.KeepAlive(shared)
}

func TestEachRowOutsideAModelVisitsAllRowsAndStopsAtAnError(t *testing.T) {
	client, mine := newClient(t), errors.New("mine")
	var rows []int
	_, err := runScalars(t.Context(), compile(t, client, scalars("xlacall_callback", `name = "n"`)), callback.Named("n", func(c xlaffi.Call, _ callback.Params) error {
		return c.EachRow(5, func(_ xlaffi.Call, row int) error {
			if rows = append(rows, row); row == 2 {
				return mine
			}
			return nil
		})
	}))
	assert.ErrorIs(t, err, mine)
	assert.Equal(t, []int{0, 1, 2}, rows)
}
