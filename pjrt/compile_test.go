package pjrt_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/programtest"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

func sampleProgram(t *testing.T, name string) string { return string(programtest.Get(t, name)) }

func TestCompileEveryFormOfAProgram(t *testing.T) {
	r := newRig(t)
	forms := programtest.Saved(doubleProgram)
	for _, name := range []string{"add.mlir", "add.mlirbc", "add.pb"} {
		forms[name] = programtest.Get(t, name)
	}
	forms["locations"] = []byte(`#here = loc("model.py":3:4)` + "\n" +
		strings.Replace(doubleProgram, "%x, %x : tensor<2xf32>", `%x, %x : tensor<2xf32> loc("jit(f)/add"(#here))`, 1))
	for name, data := range forms {
		exe, err := r.Compile(t.Context(), data)
		require.NoError(t, err, name)
		require.Equal(t, []float32{2, 4}, r.floats(r.run(exe, r.vector(0, 1, 2))[0]), name)
	}
}

func TestCompileRefusesWhatWouldCrashXLA(t *testing.T) {
	r := newRig(t)
	for program, want := range map[string]string{
		sampleProgram(t, "bodyless.mlir"):                                       "no body",
		sampleProgram(t, "bodyless.mlirbc"):                                     "no body",
		sampleProgram(t, "recursive.mlir"):                                      "calls itself",
		sampleProgram(t, "recursive.mlirbc"):                                    "calls itself",
		sampleProgram(t, "elementwise.mlir"):                                    "region of a stablehlo.reduce",
		sampleProgram(t, "bitcast.mlir"):                                        "between i1 and i8",
		sampleProgram(t, "columns.mlir"):                                        "not row-major",
		programtest.Chain(1000, 1):                                              "nest more than",
		programtest.Nested(1000):                                                "nest more than",
		strings.ReplaceAll(doubleProgram, "2xf32", "4294967296x4294967296xf32"): "overflows",
		"func.func @main() -> tensor<f32> { %0 = stablehlo.custom_call @Qr() : () -> tensor<f32> return %0 : tensor<f32> }": "no operands",
	} {
		requireFailure(t, r.compileError(program), pjrt.InvalidArgument, "pjrt: compile: ", want)
	}
}

func TestCompileTakesProgramsAtTheLimits(t *testing.T) {
	r := newRig(t)
	chain := r.compile(programtest.Chain(program.MaxDepth, 1))
	require.Equal(t, []float32{7}, r.floats(r.run(chain, bufferOf(t, r.Client, []float32{7}))[0]))
	nested := r.compile(programtest.Nested(program.MaxDepth))
	require.Equal(t, []int32{7}, contentsOf[int32](t, r.run(nested, bufferOf(t, r.Client, []int32{7}))[0]))

	identity := func(dims string) string {
		return fmt.Sprintf("func.func @main(%%x: tensor<%[1]sf32>) -> tensor<%[1]sf32> { return %%x : tensor<%[1]sf32> }", dims)
	}
	require.Len(t, r.compile(identity(strings.Repeat("1x", program.MaxRank))).Params()[0].Dims, program.MaxRank)
	require.Equal(t, program.MaxElements, r.compile(identity(fmt.Sprint(program.MaxElements, "x"))).Params()[0].Len())
}

func TestCompileTakesLookalikes(t *testing.T) {
	r := newRig(t)
	for name, text := range programtest.Lookalikes() {
		exe, err := r.Compile(t.Context(), []byte(text))
		require.NoError(t, err, name)
		require.Equal(t, []float32{-7}, r.floats(r.run(exe, bufferOf(t, r.Client, []float32{7}))[0]), name)
	}
}

// With ulimit -s unlimited, glibc gives a thread 2 MiB. A limit of that size does the same for the main thread too.
func TestDeepProgramsCompileWhateverTheStackLimit(t *testing.T) {
	if testenv.IsChild(t) {
		TestCompileTakesProgramsAtTheLimits(t)
		return
	}
	child := testenv.ChildCommand(t)
	child.Path, child.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -s 2048 && exec "$@"`, "sh"}, child.Args...)
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
	require.Equal(t, "PASS\n", string(out[:5]))
}

func TestMinimumAndMaximumKeepNaN(t *testing.T) {
	r, nan := newRig(t), float32(math.NaN())
	lost := func(operation string, opts ...pjrt.CompileOption) (n int) {
		exe := r.compile(`func.func @main(%a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %m = stablehlo.`+operation+` : tensor<2xf32>
  return %m : tensor<2xf32>
}`, opts...)
		for _, v := range r.floats(r.run(exe, r.vector(0, 5, nan), r.vector(0, nan, 5))[0]) {
			if !math.IsNaN(float64(v)) {
				n++
			}
		}
		return n
	}
	for _, operation := range []string{"maximum %a, %b", "minimum %a, %b", "clamp %a, %b, %b"} {
		require.Zero(t, lost(operation), operation)
		require.Zero(t, lost(operation, pjrt.Override("xla_backend_optimization_level", 2)), operation)
	}
	require.NotZero(t, lost("maximum %a, %b", pjrt.Override("xla_cpu_enable_fast_min_max", true)))
}

func TestOptimizedDumpPointsToTheOtherFile(t *testing.T) {
	r := newRig(t)
	for _, test := range []struct {
		body  string
		dumps []string
	}{
		{"return %a : !m", []string{"after_optimizations"}}, // XLA makes it one copy.
		{`%b = stablehlo.dot %a, %a : (!m, !m) -> !m
  %c = stablehlo.add %b, %a : !m
  %d = stablehlo.tanh %c : !m
  return %d : !m`, []string{"after_optimizations", "after_fusion.*"}},
	} {
		dir := t.TempDir()
		exe := r.compile("!m = tensor<4x4xf32>\nfunc.func @main(%a: !m) -> !m {\n"+test.body+"\n}",
			pjrt.Override("xla_dump_to", dir), pjrt.Override("xla_dump_hlo_as_proto", true), pjrt.Override("xla_dump_hlo_pass_re", "fusion"))
		dump := func(stage string) string {
			paths := sure(filepath.Glob(filepath.Join(dir, "*"+stage+".hlo.pb")))
			require.NotEmpty(t, paths, stage)
			return string(sure(os.ReadFile(paths[0])))
		}
		codes := []string{string(sure(exe.OptimizedProgram()))}
		for _, stage := range test.dumps {
			codes = append(codes, dump(stage))
		}
		for _, code := range codes {
			requireFailure(t, r.compileError(code), pjrt.InvalidArgument, "optimized already", "before_optimizations.hlo.pb")
		}
		r.compile(dump("before_optimizations"))
	}
}

func TestCompileRefusesFeeds(t *testing.T) {
	r := newRig(t)
	for _, op := range []string{
		`%x, %u = "stablehlo.infeed"(%t) {layout = [[]]} : (!stablehlo.token) -> (tensor<f32>, !stablehlo.token)`,
		`%u = "stablehlo.outfeed"(%t) : (!stablehlo.token) -> !stablehlo.token`,
	} {
		err := r.compileError("func.func @main(%t: !stablehlo.token) -> !stablehlo.token {\n" + op + "\nreturn %u : !stablehlo.token }")
		require.ErrorIs(t, err, errors.ErrUnsupported)
		require.ErrorContains(t, err, "feed, which would wait forever")
	}
}

func TestCompileErrorsSayWhatToDo(t *testing.T) {
	r := newRig(t)
	for program, phrases := range map[string][]string{
		sampleProgram(t, "symbolic.mlir"):                                                 {"symbolic shapes", "once for each size"},
		sampleProgram(t, "symbolic.old.mlirbc"):                                           {"symbolic shapes"},
		sampleProgram(t, "symbolic.mlirbc"):                                               {"symbolic shapes"},
		strings.Replace(doubleProgram, "stablehlo.add", "stablehlo.novel", 1):             {"line 3, column 10", "stablehlo.novel", "newer than the plugin's StableHLO 1."},
		strings.Replace(sampleProgram(t, "scale.mlir"), "api_version = 4 : i32, ", "", 1): {"add api_version = 4 : i32"},
		"func.func @main(%x: tuple<tensor<f32>>) { return }":                              {"parameter 0 is a tuple"},
		"HloModule m\nENTRY e { ROOT c = f32[] constant(1) }":                             {"HLO text"},
		"": {"empty"},
	} {
		requireFailure(t, r.compileError(program), pjrt.InvalidArgument, phrases...)
	}

	err := r.compileError(strings.Replace(doubleProgram, "%x, %x", "%x, %z", 1))
	requireFailure(t, err, pjrt.InvalidArgument, "line 3, column 28", "undeclared")
	require.NotContains(t, err.Error(), "incompatib", "a slip is no matter of versions")
}

func TestBytecodeNewerThanThePinnedPlugin(t *testing.T) {
	testenv.NeedPinnedPlugin(t)
	r := newRig(t)
	requireFailure(t, r.compileError(sampleProgram(t, "composite.mlirbc")), pjrt.InvalidArgument, "StableHLO 1.15.0", "up to 1.13.3", "pass it as text")
	r.compile(sampleProgram(t, "composite.mlir")) // The advice works.
}

func TestCompileOptionsAreChecked(t *testing.T) {
	r, other := newRig(t), newRig(t)
	d := r.Devices()
	type options = []pjrt.CompileOption
	for _, c := range []struct {
		opts options
		want string
	}{
		{options{pjrt.Replicas(0)}, "replicas is 0"},
		{options{pjrt.Replicas(-1)}, "replicas is -1"},
		{options{pjrt.Partitions(0)}, "partitions is 0"},
		{options{pjrt.Replicas(5)}, "more than the 4 devices"},
		{options{pjrt.Replicas(1 << 30)}, "more than the 4 devices"},
		{options{pjrt.Replicas(65536), pjrt.Partitions(65536)}, "more than the 4 devices"},
		{options{pjrt.Replicas(math.MaxInt), pjrt.Partitions(math.MaxInt)}, "more than the 4 devices"},
		{options{pjrt.Replicas(4), pjrt.AssignDevices([][]*pjrt.Device{{d[0]}, {d[1]}})}, "does not have 4 replicas"},
		{options{pjrt.AssignDevices([][]*pjrt.Device{{d[0], d[1]}, {d[2]}})}, "does not have 2 replicas of 2"},
		{options{pjrt.AssignDevices([][]*pjrt.Device{{d[1]}, {d[1]}})}, "device 1 twice"},
		{options{pjrt.AssignDevices([][]*pjrt.Device{{nil}})}, "nil device"},
		{options{pjrt.AssignDevices(nil)}, "empty"},
		{options{pjrt.AssignDevices([][]*pjrt.Device{other.Devices()[:1]})}, "another client"},
		{options{pjrt.AssignDeviceIDs([][]int{{9}})}, "device 9"},
		{options{pjrt.Portable(), pjrt.Replicas(2)}, "portable"},
		{options{pjrt.Portable(), pjrt.AssignDeviceIDs([][]int{{1}})}, "portable"},
		{options{pjrt.Partitions(2), pjrt.SPMD(false)}, "SPMD"},
		{options{pjrt.Override("no_such_option", true)}, "no_such_option"},
		{options{pjrt.Override("xla_cpu_parallel_codegen_split_count", -1)}, "from 1 to"},
		{options{pjrt.Override("", true)}, "option"},
		{options{pjrt.Override("xla_cpu_enable_fast_math", 1.5)}, "xla_cpu_enable_fast_math"},
	} {
		requireFailure(t, r.compileError(doubleProgram, c.opts...), pjrt.InvalidArgument, c.want)
	}
	require.Equal(t, 1, r.compile(doubleProgram, pjrt.CompileOption{}).Replicas())
}

func TestCollectiveMustFitTheDevices(t *testing.T) {
	r := newRig(t)
	requireFailure(t, r.compileError(allReduceProgram), pjrt.InvalidArgument, "spans 4 replicas", "compiled for 1")
	requireFailure(t, r.compileError(allReduceProgram, pjrt.Replicas(2)), pjrt.InvalidArgument, "spans 4 replicas")
	requireFailure(t, r.compileError(allReduceProgram, pjrt.Portable()), pjrt.InvalidArgument, "spans 4 replicas")
	requireFailure(t, r.compileError(allReduceProgram, pjrt.Partitions(4)), pjrt.InvalidArgument, "spans 4 replicas")
	requireFailure(t, r.compileError(globalReduceProgram), pjrt.InvalidArgument, "spans 4 devices", "compiled for 1")
}

func TestOverridesReachXLA(t *testing.T) {
	r, dir := newRig(t), t.TempDir()
	r.compile(doubleProgram, pjrt.Override("xla_dump_to", dir), pjrt.Override("xla_dump_hlo_as_proto", true),
		pjrt.Override("xla_backend_optimization_level", 1), pjrt.Override("xla_dump_max_hlo_modules", int64(5)),
		pjrt.Override("xla_gpu_auto_spmd_partitioning_memory_budget_ratio", 1.5))
	dumps, err := filepath.Glob(filepath.Join(dir, "*before_optimizations.hlo.pb"))
	require.NoError(t, err)
	require.Len(t, dumps, 1)

	dump, err := os.ReadFile(dumps[0])
	require.NoError(t, err)
	require.Equal(t, []float32{2, 4}, r.floats(r.run(r.compile(string(dump)), r.vector(0, 1, 2))[0]))
}

// gatedHandlers gives each run of a test a name that is free.
var gatedHandlers atomic.Int64

type signalCloser chan struct{}

func (c signalCloser) Close() error {
	close(c)
	return nil
}

func TestCompileHonoursItsContext(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.Compile(ctx, []byte(doubleProgram))
	require.ErrorIs(t, err, context.Canceled)

	// The handler's state holds up the compiler, and the context ends only once it does.
	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	release, closed := make(chan struct{}), make(chan struct{})
	name := fmt.Sprint("gated_", gatedHandlers.Add(1))
	gated := xlaffi.DefineStateful(name, func(struct{}) (signalCloser, error) {
		cancel()
		<-release
		return closed, nil
	}, func(xlaffi.Call, signalCloser, vectorParams) error { return nil })
	code := []byte(callsProgram(name))
	_, err = r.with(gated).Compile(ctx, code)
	require.ErrorIs(t, err, context.Canceled)
	clear(code)
	close(release)
	<-closed // The executable that nobody waits for is closed.
}

func TestInspectNeedsNoHandlers(t *testing.T) {
	for _, name := range []string{"outline.mlir", "outline.mlirbc"} {
		info, err := pjrt.Inspect(programtest.Get(t, name))
		require.NoError(t, err)
		matrix, token := pjrt.NewShape(dtype.F32, 2, 3), pjrt.NewShape(dtype.Token)
		require.Equal(t, pjrt.ProgramInfo{
			Known: true, Params: []pjrt.Shape{matrix, pjrt.NewShape(dtype.C128, 4), token}, Results: []pjrt.Shape{matrix, token},
			Targets: []string{`a b"`, "generic", "legacy"}, Replicas: 3, Partitions: 2,
		}, info)
	}
	info, err := pjrt.Inspect([]byte("func.func @main( {"))
	require.NoError(t, err)
	require.False(t, info.Known)
	_, err = pjrt.Inspect(programtest.Get(t, "recursive.mlir"))
	requireFailure(t, err, pjrt.InvalidArgument, "pjrt: inspect: ", "calls itself")
}

// Each program compiles, or else lacks exactly the targets that its text names.
func TestExportsFromJAXNameAllTheirMissingTargets(t *testing.T) {
	r := newRig(t)
	paths, err := filepath.Glob(testenv.Shared(t, "corpus", "jax", "*_f32", "program.mlir"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		info, err := pjrt.Inspect(text)
		require.NoError(t, err)
		exe, err := r.Compile(t.Context(), text)
		if len(info.Targets) == 0 {
			require.NoError(t, err, path)
			require.Equal(t, info.Params, exe.Params(), path)
			require.Equal(t, info.Results, exe.Results(), path)
			continue
		}
		missing, ok := errors.AsType[*pjrt.MissingTargetsError](err)
		require.True(t, ok, "%s: %v", path, err)
		var names []string
		for _, target := range missing.Targets {
			names = append(names, target.Name)
			require.Contains(t, target.Provider, "handlers/lapack")
		}
		require.ElementsMatch(t, info.Targets, names, path)
	}
}
