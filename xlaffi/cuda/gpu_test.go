//go:build gpu

package cuda_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/cuda"
)

var sharedClient = sync.OnceValues(func() (*pjrt.Client, error) {
	return pjrt.NewClient("cuda", pjrt.PluginOption("preallocate", false))
})

func gpuClient(t *testing.T) *pjrt.Client {
	t.Helper()
	client, err := sharedClient()
	require.NoError(t, err)
	return client
}

type params struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

var targets atomic.Int32

func define(fn func(xlaffi.Call, params) error, opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define(fmt.Sprint("launcher", targets.Add(1)), fn, append(opts, xlaffi.DeviceMemory())...)
}

func callOn(t *testing.T, device *pjrt.Device, h *xlaffi.Handler, x []float32, attrs map[string]any) ([]float32, error) {
	t.Helper()
	eager := xlaffi.NewEager(gpuClient(t), 1)
	defer eager.Close()
	buffer, err := pjrt.FromSlice(device, x, len(x))
	require.NoError(t, err)
	results, err := eager.Call(t.Context(), h, []*pjrt.Buffer{buffer}, attrs)
	if err != nil {
		return nil, err
	}
	return pjrt.ToSlice[float32](t.Context(), results[0])
}

func call(t *testing.T, h *xlaffi.Handler, x ...float32) ([]float32, error) {
	t.Helper()
	return callOn(t, gpuClient(t).Devices()[0], h, x, nil)
}

func requireResult(t *testing.T, want []float32, h *xlaffi.Handler, x ...float32) {
	t.Helper()
	got, err := call(t, h, x...)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func doubling(m *cuda.Module, opts ...xlaffi.Option) *xlaffi.Handler {
	return define(func(c xlaffi.Call, p params) error {
		return m.Launch(c, "scale", cuda.Threads(p.X.Len()), p.X, p.Y, float32(2), int64(p.X.Len()))
	}, opts...)
}

func closedAtEnd(t *testing.T, m *cuda.Module) *cuda.Module {
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

func TestTheManualsKernel(t *testing.T) {
	for _, n := range []int{0, 1, 256, 1000} {
		x, want := make([]float32, n), make([]float32, n)
		for i := range x {
			x[i], want[i] = float32(i), float32(3*i)
		}
		got, err := callOn(t, gpuClient(t).Devices()[0], scale, x, map[string]any{"factor": float32(3)})
		require.NoError(t, err)
		assert.Equal(t, want, append([]float32{}, got...))
	}
}

// architecture asks a kernel which architecture it was compiled for, which is the GPU's.
func architecture(t *testing.T) string {
	m := closedAtEnd(t, cuda.FromSource(`extern "C" __global__ void ask(float *y) { *y = __CUDA_ARCH__ / 10; }`))
	y, err := call(t, define(func(c xlaffi.Call, p params) error {
		return m.Launch(c, "ask", cuda.Config{Grid: []int{1}, Block: []int{1}}, p.Y)
	}), 0)
	require.NoError(t, err)
	return fmt.Sprint("sm_", y[0])
}

func TestEachFormOfCode(t *testing.T) {
	ptx, err := cuda.Compile(scaleSource, "compute_75")
	require.NoError(t, err)
	require.Contains(t, string(ptx), ".entry scale")
	cubin, err := cuda.Compile(scaleSource, architecture(t))
	require.NoError(t, err)
	require.Equal(t, "\x7fELF", string(cubin[:4]))
	saved := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }

	for name, m := range map[string]*cuda.Module{
		"PTX":                     cuda.FromImage(ptx),
		"cubin":                   cuda.FromImage(cubin),
		"PTX saved on Windows":    cuda.FromImage([]byte(saved(string(ptx)))),
		"CUDA C saved on Windows": cuda.FromSource(saved(scaleSource)),
	} {
		t.Run(name, func(t *testing.T) { requireResult(t, []float32{2, 4}, doubling(closedAtEnd(t, m)), 1, 2) })
	}
	for _, size := range []int{10, 100, len(cubin) / 2, len(cubin) - 1} {
		_, err := call(t, doubling(closedAtEnd(t, cuda.FromImage(cubin[:size]))), 1)
		assert.ErrorContains(t, err, "cut short", "the first %d bytes", size)
	}
}

func TestEachTypeOfArgument(t *testing.T) {
	m := closedAtEnd(t, cuda.FromSource(`
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct Mixed { signed char small; double wide; short three[3]; const float *x; };
extern "C" __global__ void echo(float *y, bool a, signed char b, double c, unsigned short d, long long e, __half f,
                                __nv_bfloat16 g, Mixed m, const float *null) {
  float all[] = {(float)a, (float)b, (float)c, (float)d, (float)(e >> 40), __half2float(f), __bfloat162float(g),
                 (float)m.small, (float)m.wide, (float)m.three[2], m.x[0], (float)(null == 0), WIDTH};
  for (int i = 0; i < 13; i++) y[i] = all[i];
}`, "-DWIDTH=64"))
	type mixed struct {
		Small int8
		Wide  float64
		Three [3]int16
		X     unsafe.Pointer
	}
	x := make([]float32, 13)
	x[0] = 11
	requireResult(t, []float32{1, -2, 3.5, 65535, -5, 6.5, -7, 8, 9, -10, 11, 1, 64}, define(func(c xlaffi.Call, p params) error {
		return m.Launch(c, "echo", cuda.Config{Grid: []int{1}, Block: []int{1}}, p.Y, true, int8(-2), 3.5, uint16(65535), int64(-5)<<40,
			dtype.FromFloat[dtype.Float16](6.5), dtype.FromFloat[dtype.BFloat16](-7), mixed{8, 9, [3]int16{2: -10}, p.X.Pointer()}, unsafe.Pointer(nil))
	}), x...)
}

func TestGridsBlocksAndSharedMemory(t *testing.T) {
	m := closedAtEnd(t, cuda.FromSource(`
// Each block reverses its part through the far end of shared memory, and adds its warp's sum of ones.
extern "C" __global__ void reverse(const float *x, float *y, int floats) {
  extern __shared__ float part[];
  int size = blockDim.x * blockDim.y * blockDim.z, i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  int start = size * (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)), ones = 1;
  part[floats - 1 - i] = x[start + i];
  __syncthreads();
  for (int distance = 16; distance > 0; distance /= 2) ones += __shfl_xor_sync(~0u, ones, distance);
  y[start + i] = part[floats - size + i] + ones;
}`))
	const blocks, threads = 2 * 3 * 2, 8 * 4 * 2
	x, want := make([]float32, blocks*threads), make([]float32, blocks*threads)
	for i := range x {
		x[i], want[i] = float32(i), float32(i/threads*threads+threads-1-i%threads+32)
	}
	for _, shared := range []int{4 * threads, 60 << 10} {
		requireResult(t, want, define(func(c xlaffi.Call, p params) error {
			return m.Launch(c, "reverse", cuda.Config{Grid: []int{2, 3, 2}, Block: []int{8, 4, 2}, SharedBytes: shared}, p.X, p.Y, int32(shared/4))
		}), x...)
	}
}

func TestBadLaunchesAreErrors(t *testing.T) {
	m := closedAtEnd(t, cuda.FromSource(scaleSource+`
__global__ void mangled() {}
extern "C" __global__ void __launch_bounds__(64) narrow() {}`))
	one := cuda.Threads(1)
	launching := func(m *cuda.Module) func(xlaffi.Call, params) error {
		closedAtEnd(t, m)
		return func(c xlaffi.Call, _ params) error { return m.Launch(c, "k", one) }
	}
	for want, launch := range map[string]func(xlaffi.Call, params) error{
		`launch mangled: the module has no such kernel; in CUDA C, declare it as extern "C"`: func(c xlaffi.Call, _ params) error {
			return m.Launch(c, "mangled", one)
		},
		"expected 4 arguments, got 2": func(c xlaffi.Call, p params) error { return m.Launch(c, "scale", cuda.Threads(0), p.X, p.Y) },
		"argument 2: expected 4 bytes, got 8": func(c xlaffi.Call, p params) error {
			return m.Launch(c, "scale", one, p.X, p.Y, 2.0, int64(1))
		},
		"a block has 256 threads, and this kernel can have at most 64": func(c xlaffi.Call, _ params) error { return m.Launch(c, "narrow", one) },
		"a block asks for 1048576 bytes of shared memory": func(c xlaffi.Call, _ params) error {
			return m.Launch(c, "narrow", cuda.Config{Grid: []int{1}, Block: []int{1}, SharedBytes: 1 << 20})
		},
		`module.cu(2): error: identifier "missing" is undefined`: launching(cuda.FromSource("\n__global__ void k(int *y) { *y = missing; }")),
		"unrecognized option --fast":                             launching(cuda.FromSource("", "--fast")),
		"line 4":                                                 launching(cuda.FromImage([]byte(".version 8.0\n.target sm_75\n.address_size 64\n.entry k() { mov.u32 %r1, 0; }\n"))),
		"is not a cubin, a fatbin, or PTX":                       launching(cuda.FromImage([]byte(scaleSource))),
	} {
		_, err := call(t, define(launch), 1)
		assert.ErrorContains(t, err, want)
		assert.Contains(t, []pjrt.Code{pjrt.InvalidArgument, pjrt.NotFound}, pjrt.CodeOf(err), want)
	}
	requireResult(t, []float32{2}, doubling(m), 1)
}

func TestLaunchFromAnotherGoroutine(t *testing.T) {
	m := closedAtEnd(t, cuda.FromSource(scaleSource))
	h := define(func(c xlaffi.Call, p params) error {
		done := make(chan error)
		go func() { done <- m.Launch(c, "scale", cuda.Threads(1), p.X, p.Y, float32(5), int64(1)) }()
		return <-done
	})
	for _, device := range gpuClient(t).Devices() {
		y, err := callOn(t, device, h, []float32{3}, nil)
		require.NoError(t, err)
		assert.Equal(t, []float32{15}, y)
	}
}

var idle = define(func(xlaffi.Call, params) error { return nil })

// loadedModules counts them after an initialize stage on each device, which loads and unloads what is due.
func loadedModules(t *testing.T) int64 {
	for _, device := range gpuClient(t).Devices() {
		_, err := callOn(t, device, idle, []float32{0}, nil)
		require.NoError(t, err)
	}
	return mockcuda.Count("modules")
}

func TestAModuleLoadsOnceOnEachDeviceAndIsReleased(t *testing.T) {
	mockcuda.Only(t)
	devices, before := gpuClient(t).Devices(), loadedModules(t)
	m := cuda.FromSource(scaleSource)
	h := doubling(m)

	mockcuda.FailNext("cuModuleLoadDataEx")
	_, err := call(t, h, 1)
	require.ErrorContains(t, err, "CUDA_ERROR_OUT_OF_MEMORY")
	require.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))

	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			y, err := callOn(t, devices[i%len(devices)], h, []float32{float32(i)}, nil)
			assert.NoError(t, err)
			assert.Equal(t, []float32{float32(2 * i)}, y)
		})
	}
	calls.Wait()
	require.Equal(t, before+int64(len(devices)), mockcuda.Count("modules"))
	require.NoError(t, m.Close())
	require.NoError(t, m.Close())
	require.Equal(t, before, loadedModules(t))
	_, err = call(t, h, 1)
	require.ErrorContains(t, err, "the module is closed")
}

func TestCloseWaitsForKernels(t *testing.T) {
	m := cuda.FromSource(scaleSource)
	requireResult(t, []float32{14}, define(func(c xlaffi.Call, p params) error {
		defer m.Close()
		return m.Launch(c, "scale", cuda.Threads(1), p.X, p.Y, float32(2), int64(1))
	}), 7)
}

func TestAModuleThatAHandlerMakes(t *testing.T) {
	var m *cuda.Module
	launch := func(c xlaffi.Call, p params) error {
		defer m.Close()
		return m.Launch(c, "scale", cuda.Threads(1), p.X, p.Y, float32(2), int64(1))
	}
	requireResult(t, []float32{14}, define(func(c xlaffi.Call, p params) error {
		if c.Stage() == xlaffi.Execute {
			return launch(c, p)
		}
		m = cuda.FromSource(scaleSource)
		return nil
	}, xlaffi.AtStages(xlaffi.Initialize)), 7)
	requireResult(t, []float32{14}, define(func(c xlaffi.Call, p params) (err error) {
		m = cuda.FromSource(scaleSource)
		mockcuda.Allow(func() { err = launch(c, p) })
		return err
	}), 7)
}

func TestForgottenModulesAndStatesAreReleased(t *testing.T) {
	mockcuda.Only(t)
	before := loadedModules(t)
	launch := func(c xlaffi.Call, m *cuda.Module, p params) error {
		return m.Launch(c, "scale", cuda.Threads(1), p.X, p.Y, float32(2), int64(1))
	}
	var kept *cuda.Module
	requireResult(t, []float32{2}, xlaffi.DefineStateful("owns_a_module", func(struct{}) (*cuda.Module, error) {
		kept = cuda.FromSource(scaleSource)
		return kept, nil
	}, launch, xlaffi.DeviceMemory()), 1)
	forgotten := cuda.FromSource(scaleSource)
	require.Greater(t, loadedModules(t), before)
	runtime.KeepAlive(forgotten)
	testenv.Await(t, func() bool {
		count := loadedModules(t)
		runtime.GC()
		return count == before
	})
	runtime.KeepAlive(kept)
}

func TestXLAReplaysLaunchesAlsoAfterClose(t *testing.T) {
	client, m := gpuClient(t), cuda.FromSource(scaleSource)
	var calls atomic.Int32
	h := define(func(c xlaffi.Call, p params) error {
		calls.Add(1)
		return m.Launch(c, "scale", cuda.Threads(1), p.X, p.Y, float32(2), int64(1))
	}, xlaffi.CommandBufferCompatible())
	require.NoError(t, xlaffi.Register(client, h))
	const links = 6
	program := "func.func @main(%x0: tensor<1xf32>) -> tensor<1xf32> {\n"
	for i := range links {
		program += fmt.Sprintf("%%x%d = stablehlo.custom_call @%s(%%x%d) {api_version = 4 : i32} : (tensor<1xf32>) -> tensor<1xf32>\n", i+1, h.Name(), i)
	}
	exe, err := client.Compile(t.Context(), fmt.Appendf(nil, "%sreturn %%x%d : tensor<1xf32>\n}", program, links))
	require.NoError(t, err)
	defer exe.Close()
	x, err := pjrt.FromSlice(exe.Devices()[0], []float32{1}, 1)
	require.NoError(t, err)

	// replayed runs the program, and reports whether that went without the handler.
	replayed := func() (bool, error) {
		before := calls.Load()
		results, err := exe.Run(t.Context(), []*pjrt.Buffer{x})
		if err != nil {
			return false, err
		}
		defer results[0].Close()
		y, err := pjrt.ToSlice[float32](t.Context(), results[0])
		assert.Equal(t, []float32{1 << links}, y)
		return calls.Load() == before, err
	}
	for attempts, done := 0, false; !done; attempts++ {
		require.Less(t, attempts, 20, "XLA never replayed the launches")
		done, err = replayed()
		require.NoError(t, err)
	}
	require.NoError(t, m.Close())
	if _, err := replayed(); err != nil { // XLA records again if a buffer has moved.
		require.ErrorContains(t, err, "the module is closed")
	}
}
