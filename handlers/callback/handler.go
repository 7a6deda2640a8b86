package callback

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// Func is a callback. As in a handler, its results start at zero, and a view of a buffer is valid until it
// returns. It may be called on several goroutines at once. In a model's batch it gets only the rows of its own call.
type Func func(c xlaffi.Call, p Params) error

// Params is what a call site passes to its callback. Tokens are left out, so that one callback serves
// ordered and unordered calls alike.
type Params struct {
	Args    []xlaffi.AnyArg
	Results []xlaffi.AnyResult
	// Attrs holds all attributes, "name" or "index" included.
	Attrs xlaffi.Attrs
}

var (
	inline = define("xlacall_callback")
	async  = define("xlacall_callback_async", xlaffi.Async())

	fromJAX = []*xlaffi.Handler{
		// A program from JAX cannot say which callbacks wait, and most do input or output.
		define("xla_ffi_python_cpu_callback", xlaffi.Async()),
		define("xla_ffi_partitioned_python_cpu_callback", xlaffi.Async()),
		define("xla_buffer_python_cpu_callback", xlaffi.Async()),
		// On a GPU, XLA's thread would only wait for the goroutine.
		define("xla_ffi_python_gpu_callback"),
		define("xla_ffi_partitioned_python_gpu_callback"),
		define("xla_buffer_python_gpu_callback", xlaffi.DeviceMemory()),
		// This does not claim XLA's trait: a replayed graph would keep the callback of an earlier execution.
		define("xla_buffer_python_gpu_callback_cmd_buffer", xlaffi.DeviceMemory()),
	}
)

// Handler returns the handler of xlacall_callback, to write a call site with or to test a callback on.
func Handler() *xlaffi.Handler { return inline }

// AsyncHandler is [Handler] for xlacall_callback_async.
func AsyncHandler() *xlaffi.Handler { return async }

// Handlers returns the handlers of all the package's targets.
func Handlers() []*xlaffi.Handler { return append([]*xlaffi.Handler{inline, async}, fromJAX...) }

// Register registers [Handlers].
func Register(t pjrt.Target) error { return xlaffi.Register(t, Handlers()...) }

func define(target string, opts ...xlaffi.Option) *xlaffi.Handler {
	opts = append(opts, xlaffi.SideEffects(), xlaffi.AtStages(xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize))
	return xlaffi.DefineStateful(target, keyOf, dispatch, opts...)
}

func keyOf(site struct{ Attrs xlaffi.Attrs }) (k key, err error) {
	switch attrs := site.Attrs; {
	case attrs.Has("name") == attrs.Has("index"):
		err = pjrt.Errorf(pjrt.InvalidArgument, `expected one of the attributes "name" and "index", got %v`, attrs.Names())
	case attrs.Has("name"):
		k.kind = byName
		k.name, err = xlaffi.Attr[string](attrs, "name")
	default:
		k.kind = byIndex
		k.index, err = xlaffi.Attr[uint64](attrs, "index")
	}
	return k, err
}

func dispatch(c xlaffi.Call, k key, p Params) error {
	return c.EachRequest(withoutTokens(p.Args), withoutTokens(p.Results), func(c xlaffi.Call, args []xlaffi.AnyArg, results []xlaffi.AnyResult) error {
		return callBound(c, k, Params{args, results, p.Attrs})
	})
}

func callBound(c xlaffi.Call, k key, p Params) error {
	bound, _ := bindings.Get(c)
	b, stage := bound.find(k), c.Stage()
	if stage != xlaffi.Execute && (b == nil || !slices.Contains(b.stages, stage)) {
		return nil
	}
	if b == nil {
		return pjrt.Errorf(pjrt.NotFound, "callback %v is not bound (bound: %v); pass callback.Named or callback.Indexed to Run, or in pjrt.Defaults to Compile",
			k, bound.keys())
	}
	if err := b.fn(c, p); err != nil {
		return fmt.Errorf("callback %v: %w", k, err)
	}
	return nil
}

// withoutTokens allocates only if a token follows an array, which JAX's never do.
func withoutTokens[B interface{ Type() dtype.Type }](buffers []B) []B {
	isToken := func(b B) bool { return b.Type() == dtype.Token }
	for len(buffers) > 0 && isToken(buffers[0]) {
		buffers = buffers[1:]
	}
	if slices.ContainsFunc(buffers, isToken) {
		return slices.DeleteFunc(slices.Clone(buffers), isToken)
	}
	return buffers
}
