//go:build cuda

package gputest_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// imaginaryGPU has the limits of compute capability 8.0, and round numbers for the rest.
const imaginaryGPU = `platform_name: "CUDA" device_description_str: "imaginary"
gpu_device_info {
  cuda_compute_capability { major: 8 }
  core_count: 16 fpus_per_core: 64 clock_rate_ghz: 1
  device_memory_size: 17179869184 memory_bandwidth: 1000000000000 l2_cache_size: 4194304
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 49152 shared_memory_per_core: 65536
  registers_per_block_limit: 65536 registers_per_core_limit: 65536
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  thread_dim_limit_x: 1024 thread_dim_limit_y: 1024 thread_dim_limit_z: 64
}`

func imaginaryTopology(t *testing.T) *pjrt.Topology {
	t.Helper()
	topology, err := loadCUDA(t).NewTopology("", pjrt.PluginOption("target_config", imaginaryGPU), pjrt.PluginOption("topology", "1x2x2"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, topology.Close()) })
	return topology
}

func compileAhead(t *testing.T, topology *pjrt.Topology, program string, opts ...pjrt.CompileOption) *pjrt.CompiledProgram {
	t.Helper()
	compiled, err := topology.Compile(t.Context(), []byte(program), opts...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, compiled.Close()) })
	return compiled
}

func TestPluginDescribesItself(t *testing.T) {
	plugin := loadCUDA(t)
	major, minor := plugin.APIVersion()
	require.Equal(t, []int{0, 118}, []int{major, minor})
	require.Subset(t, plugin.Extensions(), []string{"FFI", "GpuCustomCall", "Profiler", "Layouts", "MemoryDescriptions", "XlaTransform"})
	require.Contains(t, plugin.Attributes(), "cuda_version")
	_, newest := plugin.StableHLOVersions()
	require.Equal(t, "1.25.3", newest)
}

func TestClientOptionsReachThePlugin(t *testing.T) {
	_, err := loadCUDA(t).NewClient(pjrt.PluginOption("preallocate", 1))
	require.ErrorContains(t, err, "preallocate")
	_, err = loadCUDA(t).NewClient(pjrt.Coordinate(new(pjrt.InMemoryStore)), pjrt.PluginOption("allocator", "mine"),
		pjrt.PluginOption("preallocate", false), pjrt.PluginOption("memory_fraction", 0.5), pjrt.PluginOption("visible_devices", []int{0}))
	require.ErrorContains(t, err, "Allocator mine")
	require.Zero(t, cshim.Callbacks())
}

func TestTopology(t *testing.T) {
	original := imaginaryTopology(t)
	require.Contains(t, original.Attributes()["target_config"], "imaginary")
	data, err := original.Serialize()
	require.NoError(t, err)
	restored, err := original.Plugin().DeserializeTopology(data)
	require.NoError(t, err)
	defer restored.Close()
	for _, topology := range []*pjrt.Topology{original, restored} {
		require.Equal(t, "cuda with 4 devices", topology.String())
		last := topology.Devices()[3]
		require.Equal(t, []any{3, 1, "imaginary", "8.0"}, []any{last.ID, last.ProcessIndex, last.Kind, last.Attributes["compute_capability"]})
		require.Equal(t, 4, compileAhead(t, topology, double, pjrt.Replicas(4)).Replicas())
	}
}

func TestWrongTopologies(t *testing.T) {
	for _, c := range []struct {
		config, sizes any
		cause         string
	}{
		{1, "1x1x1", "expected a string"},
		{imaginaryGPU, 8, "expected a string"},
		{imaginaryGPU, "1x1x-1", "expected slices, hosts and devices"},
		{imaginaryGPU, "65536x65536x2", "devices in all"},
		{imaginaryGPU, "2x2", "create topology"},
		{"not a message", "1x1x1", "Failed to parse"},
		{"", "1x1x1", "describes no GPU"},
	} {
		_, err := loadCUDA(t).NewTopology("", pjrt.PluginOption("target_config", c.config), pjrt.PluginOption("topology", c.sizes))
		require.ErrorContains(t, err, c.cause)
	}
}

func TestTopologyMisused(t *testing.T) {
	topology := imaginaryTopology(t)
	plugin := topology.Plugin()
	_, err := topology.Compile(t.Context(), []byte(double), pjrt.Replicas(5))
	requireCode(t, err, pjrt.InvalidArgument, "the 4 devices")
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = topology.Compile(canceled, []byte(double))
	require.ErrorIs(t, err, context.Canceled)
	_, err = plugin.NewTopology("", pjrt.Coordinate(new(pjrt.InMemoryStore)))
	requireCode(t, err, pjrt.InvalidArgument, "no key-value store")

	compiled := compileAhead(t, topology, double)
	data, err := compiled.Serialize()
	require.NoError(t, err)
	_, err = plugin.DeserializeTopology(data)
	requireCode(t, err, pjrt.InvalidArgument, "not a topology")
	require.NoError(t, compiled.Close())
	_, err = compiled.Serialize()
	requireCode(t, err, pjrt.FailedPrecondition, "the compiled program is closed")

	data, err = topology.Serialize()
	require.NoError(t, err)
	data[24] ^= 1
	_, err = plugin.DeserializeTopology(data)
	requireCode(t, err, pjrt.DataLoss, "cut short or changed")

	delete(topology.Attributes(), "target_config")
	require.NoError(t, topology.Close())
	require.Contains(t, topology.Attributes(), "target_config")
	_, err = topology.Serialize()
	requireCode(t, err, pjrt.FailedPrecondition, "the topology is closed")
	err = xlaffi.Register(topology, xlaffi.Define("too_late", func(xlaffi.Call, params) error { return nil }))
	requireCode(t, err, pjrt.FailedPrecondition, "the topology is closed")
}

func TestCompiledProgramDescribesItself(t *testing.T) {
	compiled := compileAhead(t, imaginaryTopology(t), double)
	require.Equal(t, "double", compiled.Name())
	optimized, err := compiled.OptimizedProgram()
	require.NoError(t, err)
	info, err := pjrt.Inspect(optimized)
	require.NoError(t, err)
	require.Equal(t, compiled.Params(), info.Params)
}

func TestTargetsLeaveOutXLAsOwn(t *testing.T) {
	topology := imaginaryTopology(t)
	require.NoError(t, xlaffi.Register(topology, xlaffi.Define("on_host", func(xlaffi.Call, params) error { return nil })))
	require.Equal(t, []string{"on_host"}, compileAhead(t, topology, calling("on_host"+offloaded)).Targets())
	require.Empty(t, compileAhead(t, topology, `func.func @main(%x: tensor<2x2048xf32>) -> (tensor<2x4xf32>, tensor<2x4xi32>) {
  %top:2 = chlo.top_k(%x, k = 4) : tensor<2x2048xf32> -> (tensor<2x4xf32>, tensor<2x4xi32>)
  return %top#0, %top#1 : tensor<2x4xf32>, tensor<2x4xi32>
}`).Targets())
}

func TestCompileAhead(t *testing.T) {
	topology := imaginaryTopology(t)
	cpu, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	defer cpu.Close()
	for _, program := range []string{double, roundTrip} {
		compiled := compileAhead(t, topology, program)
		require.Equal(t, []pjrt.Shape{pjrt.NewShape(dtype.F32, 4)}, compiled.Params())
		require.Equal(t, compiled.Params(), compiled.Results())
		stats, err := compiled.MemoryStats()
		require.NoError(t, err)
		require.EqualValues(t, 16, stats.Device.Arguments)
		kinds, err := compiled.ResultMemoryKinds()
		require.NoError(t, err)
		require.Equal(t, []string{"device"}, kinds)
		data, err := compiled.Serialize()
		require.NoError(t, err)
		_, err = cpu.Deserialize(t.Context(), data)
		require.ErrorContains(t, err, "compiled by the plugin cuda")
	}
}

// docs/accelerators.md quotes this function.
func compileForCluster(ctx context.Context, plugin *pjrt.Plugin, targetConfig string, program []byte) ([]byte, error) {
	topology, err := plugin.NewTopology("",
		pjrt.PluginOption("target_config", targetConfig),
		pjrt.PluginOption("topology", "1x2x8")) // slices x hosts x GPUs
	if err != nil {
		return nil, err
	}
	defer topology.Close()
	compiled, err := topology.Compile(ctx, program, pjrt.Replicas(16))
	if err != nil {
		return nil, err
	}
	defer compiled.Close()
	return compiled.Serialize()
}

func TestTheManual(t *testing.T) {
	targetConfig := imaginaryTopology(t).Attributes()["target_config"].(string)
	data, err := compileForCluster(t.Context(), loadCUDA(t), targetConfig, []byte(double))
	require.NoError(t, err)
	header, _, err := envelope.Open(data)
	require.NoError(t, err)
	require.Equal(t, envelope.Origin{Platform: "cuda", PJRT: "0.118", StableHLO: "1.25.3", Arch: runtime.GOARCH}, header.Origin)
}

func TestHandlersRegisterAndInstantiate(t *testing.T) {
	topology := imaginaryTopology(t)
	built, closed := 0, 0
	var failure error
	require.NoError(t, xlaffi.Register(topology, xlaffi.DefineStateful("kernel", func(struct{}) (closer, error) {
		if failure != nil {
			return nil, failure
		}
		built++
		return func() error { closed++; return nil }, nil
	}, func(xlaffi.Call, closer, params) error { return nil },
		xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible(), xlaffi.AtStages(xlaffi.Prepare, xlaffi.Initialize))))

	compiled := compileAhead(t, topology, calling("kernel"))
	require.Equal(t, []string{"kernel"}, compiled.Targets())
	require.NoError(t, compiled.Close())
	require.Equal(t, []int{1, 1}, []int{built, closed})

	failure = errors.New("no state today")
	_, err := topology.Compile(t.Context(), []byte(calling("kernel")))
	require.ErrorIs(t, err, failure)
	_, err = topology.Compile(t.Context(), []byte(calling("kernel2")))
	require.ErrorAs(t, err, new(*pjrt.MissingTargetsError))
	require.ErrorContains(t, err, `did you mean "kernel"`)

	id, err := xlaffi.NewType[int]("gputest.number").ID(topology)
	require.NoError(t, err)
	require.NotZero(t, id)
}

// xlacall prefers the FFI extension where there is one, so only a direct call reaches the other.
func TestGPUCustomCallExtension(t *testing.T) {
	topology := imaginaryTopology(t)
	api, err := cshim.Load(topology.Plugin().Path())
	require.NoError(t, err)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	require.NoError(t, cshim.Call(api, abi.GPURegisterCustomCall, &abi.GPURegisterCustomCallArgs{
		Name: abi.PinText(&pinner, "by_extension"), APIVersion: 1, Execute: cshim.Address(),
	}))
	require.Equal(t, []string{"by_extension"}, compileAhead(t, topology, calling("by_extension")).Targets())
}

func TestProfileOfACompilation(t *testing.T) {
	topology := imaginaryTopology(t)
	for _, hostLevel := range []int{2, 0} {
		profiler, err := topology.Plugin().StartProfiler(pjrt.TraceHost(hostLevel))
		require.NoError(t, err)
		compileAhead(t, topology, double)
		xspace, err := profiler.Collect()
		require.NoError(t, err)
		if hostLevel > 0 {
			require.Contains(t, planeNames(t, xspace), "/host:CPU")
		} else {
			require.NotContains(t, planeNames(t, xspace), "/host:CPU")
		}
		again, err := profiler.Collect()
		require.NoError(t, err)
		require.Equal(t, xspace, again)
		require.NoError(t, profiler.Close())
	}
}
