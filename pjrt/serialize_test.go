package pjrt_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

func (r rig) serialize(exe *pjrt.Executable) []byte {
	r.t.Helper()
	data, err := exe.Serialize()
	require.NoError(r.t, err)
	return data
}

func (r rig) deserialize(data []byte, opts ...pjrt.CompileOption) *pjrt.Executable {
	r.t.Helper()
	exe, err := r.Deserialize(r.t.Context(), data, opts...)
	require.NoError(r.t, err)
	return exe
}

func TestDeserializedExecutablesKeepTheirProperties(t *testing.T) {
	from, r := newRig(t), newRig(t)
	original := from.compile(mixedProgram, pjrt.AssignDeviceIDs([][]int{{2}}))
	exe := r.deserialize(from.serialize(original))
	describe := func(e *pjrt.Executable) []any {
		fingerprint, err := e.Fingerprint()
		require.NoError(t, err)
		return []any{e.Name(), e.Params(), e.Results(), e.ResultLayouts(), e.Donatable(), e.Devices()[0].ID(), fingerprint}
	}
	require.Equal(t, describe(original), describe(exe))

	portable := r.deserialize(from.serialize(from.compile(doubleProgram, pjrt.Portable())))
	portable = r.deserialize(r.serialize(portable))
	require.Equal(t, []float32{2, 4}, r.floats(r.run(portable, r.vector(3, 1, 2))[0]))
	_, err := portable.Run(t.Context(), []*pjrt.Buffer{bufferOf(t, r.Client, []int32{1, 2}, 2)})
	requireFailure(t, err, pjrt.InvalidArgument, "expected f32[2], got s32[2]")

	replicated := r.deserialize(from.serialize(from.compile(allReduceProgram, pjrt.Replicas(4))))
	require.Equal(t, allReduceResult, r.runSharded(replicated, r.shards(replicated)))
	sharded := r.deserialize(from.serialize(from.compile(shardyProgram)))
	require.Equal(t, []float32{30, 3}, r.runSharded(sharded, r.shards(sharded))[0])
}

func TestDeserializeNeedsTheDevices(t *testing.T) {
	r := newRig(t)
	small, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(1))
	require.NoError(t, err)
	defer small.Close()
	for _, opt := range []pjrt.CompileOption{pjrt.Replicas(4), pjrt.AssignDeviceIDs([][]int{{3}})} {
		_, err = small.Deserialize(t.Context(), r.serialize(r.compile(doubleProgram, opt)))
		requireFailure(t, err, pjrt.InvalidArgument, "device")
	}
}

func TestDeserializeOntoOtherDevices(t *testing.T) {
	r := newRig(t)
	load := func(on rig, data []byte, opts ...pjrt.CompileOption) *pjrt.Executable {
		exe, err := on.Deserialize(t.Context(), data, opts...)
		require.NoError(t, err)
		return exe
	}
	client, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(2))
	require.NoError(t, err)
	defer client.Close()
	small, onThird := rig{client, t}, r.serialize(r.compile(doubleProgram, pjrt.AssignDeviceIDs([][]int{{3}})))
	for _, opt := range []pjrt.CompileOption{pjrt.AssignDeviceIDs([][]int{{1}}), pjrt.Portable()} {
		result := small.run(load(small, onThird, opt), small.vector(1, 1, 2))[0]
		require.Same(t, small.Devices()[1], result.Device())
		require.Equal(t, []float32{2, 4}, small.floats(result))
	}

	replicated := r.serialize(r.compile(allReduceProgram, pjrt.Replicas(4)))
	exe := load(r, replicated, pjrt.AssignDeviceIDs([][]int{{3}, {1}, {0}, {2}}))
	require.Equal(t, 3, exe.Devices()[0].ID())
	require.Equal(t, allReduceResult, r.runSharded(exe, r.shards(exe)))

	header, payload, err := envelope.Open(replicated)
	require.NoError(t, err)
	header.Replicas, header.Partitions = 0, 0
	released := envelope.Seal(header, payload)
	require.Equal(t, 4, load(r, released).Replicas())
	_, err = r.Deserialize(t.Context(), released, pjrt.Replicas(4))
	requireFailure(t, err, pjrt.FailedPrecondition, "an earlier xlacall")
	for want, opt := range map[string]pjrt.CompileOption{
		"compiled for 4 replicas of 1 partition": pjrt.AssignDeviceIDs([][]int{{0, 1}, {2, 3}}),
		"the options ask for 2 of 1":             pjrt.Replicas(2),
		"portable":                               pjrt.Portable(),
		"SPMD and Shardy were fixed":             pjrt.SPMD(true),
		"device 9":                               pjrt.AssignDeviceIDs([][]int{{9}, {1}, {0}, {2}}),
	} {
		_, err := r.Deserialize(t.Context(), replicated, opt)
		requireFailure(t, err, pjrt.InvalidArgument, want)
	}
}

func requireEveryCorruptionFails(r rig, data []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		damaged, bit := bytes.Clone(data), random.IntN(8*len(data))
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := r.Deserialize(r.t.Context(), damaged)
		require.Error(r.t, err, "bit %d", bit)
	}
}

func TestDeserializeRefuses(t *testing.T) {
	r := newRig(t)
	data := r.serialize(r.compile(doubleProgram))
	resealed := func(change func(*envelope.Header)) []byte {
		header, payload, err := envelope.Open(data)
		require.NoError(t, err)
		require.Equal(t, envelope.CPUFeatures(), header.CPUFeatures)
		change(&header)
		return envelope.Seal(header, payload)
	}
	for _, c := range []struct {
		data []byte
		code pjrt.Code
		want string
	}{
		{nil, pjrt.InvalidArgument, "not an executable"},
		{[]byte(doubleProgram), pjrt.InvalidArgument, "pass it to Compile"},
		{data[:len(data)/2], pjrt.DataLoss, "cut short"},
		{resealed(func(h *envelope.Header) { h.Platform = "cuda" }), pjrt.FailedPrecondition, "by the plugin cuda"},
		{resealed(func(h *envelope.Header) { h.PJRT = "0.118" }), pjrt.FailedPrecondition, "PJRT 0.118"},
		{resealed(func(h *envelope.Header) { h.CPUFeatures = append(h.CPUFeatures, "avx9000") }), pjrt.FailedPrecondition, "with avx9000, which"},
	} {
		_, err := r.Deserialize(t.Context(), c.data)
		requireFailure(t, err, c.code, "pjrt: deserialize: ", c.want)
	}
	requireFailure(t, r.compileError(string(data)), pjrt.InvalidArgument, "Deserialize")
	requireEveryCorruptionFails(r, data)
}

func TestExecutableMovesBetweenProcesses(t *testing.T) {
	const fileVariable, roleVariable = "XLACALL_TEST_EXECUTABLE", "XLACALL_TEST_ROLE"
	if !testenv.IsChild(t) {
		file := fileVariable + "=" + filepath.Join(t.TempDir(), "model.xlaexe")
		for _, role := range []string{"compile", "load", "load without handlers"} {
			testenv.RunChild(t, file, roleVariable+"="+role)
		}
		return
	}
	r, file := newRig(t), os.Getenv(fileVariable)
	if os.Getenv(roleVariable) == "compile" {
		exe := r.with(plusOne, timesTen).compile(callsProgram("plus_one", "times_ten"))
		require.NoError(t, os.WriteFile(file, r.serialize(exe), 0o600))
		return
	}
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	if os.Getenv(roleVariable) == "load" {
		exe := r.with(hookHandler, timesTen, plusOne).deserialize(data)
		require.Equal(t, []string{"plus_one", "times_ten"}, exe.Targets())
		require.Equal(t, []float32{20, 30}, r.floats(r.run(exe, r.vector(0, 1, 2))[0]))
		requireEveryCorruptionFails(r, data)
		return
	}
	_, err = r.Deserialize(t.Context(), data)
	requireFailure(t, err, pjrt.NotFound, "2 targets", `"plus_one"`, `"times_ten"`)
}

func TestDeserializeTakesDefaults(t *testing.T) {
	r := newRig(t).with(hookHandler)
	set := func(v float32) pjrt.RunOption {
		return hookType.With(func(_ xlaffi.Call, y []float32) error {
			y[0] = v
			return nil
		})
	}
	data := r.serialize(r.compile(callsProgram("hook"), pjrt.Defaults(set(1))))
	plain, exe := r.deserialize(data), r.deserialize(data, pjrt.Defaults(set(2)))
	require.Equal(t, [][]float32{{0, 0}}, r.runSharded(plain, r.shards(plain)))
	require.Equal(t, [][]float32{{2, 0}}, r.runSharded(exe, r.shards(exe)))
	require.Equal(t, [][]float32{{3, 0}}, r.runSharded(exe, r.shards(exe), set(3)))
}
