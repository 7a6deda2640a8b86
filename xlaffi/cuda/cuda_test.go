package cuda

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestConfig(t *testing.T) {
	for n, blocks := range map[int]uint32{0: 0, 1: 1, 256: 1, 257: 2, 256 * math.MaxInt32: math.MaxInt32} {
		g, err := Threads(n).geometry()
		require.NoError(t, err)
		assert.Equal(t, [3]uint32{blocks, 1, 1}, g.Grid)
	}
	one := []int{1}
	for want, config := range map[string]Config{
		"Grid: expected 1 to 3 sizes, got 0":           {},
		"Block: expected 1 to 3 sizes, got 4":          {Grid: one, Block: []int{1, 1, 1, 1}},
		"Grid: expected 0 to 65535 along y, got 65536": {Grid: []int{1, 65536}, Block: one},
		"Block: expected 1 to 1024 along x, got 0":     {Grid: one, Block: []int{0}},
		"SharedBytes: expected 0 to":                   {Grid: one, Block: one, SharedBytes: -1},
		"along x, got -1":                              Threads(-1),
		"along x, got 36028797018963968":               Threads(math.MaxInt),
	} {
		_, err := config.geometry()
		assert.ErrorContains(t, err, want)
	}
}

func TestArgumentsThatAGPUCannotTake(t *testing.T) {
	for want, arg := range map[string]any{
		"convert it to int32":                 1,
		"a GPU cannot read a []float32":       []float32{1},
		"a GPU cannot read a *float32":        new(float32),
		"field Name: a GPU cannot read a str": [1]struct{ Name string }{},
		"pass its two parts":                  1i,
		"for a null pointer":                  nil,
	} {
		assert.ErrorContains(t, encode(new(devicecode.Arguments), arg), want)
	}
}

func TestLaunchWithNoGPU(t *testing.T) {
	type params struct{ X xlaffi.Arg[float32] }
	run := func(m *Module, config xlaffitest.Config) error {
		_, err := xlaffitest.Run(t.Context(), xlaffi.Define("launcher", func(c xlaffi.Call, p params) error {
			if c.Stage() != xlaffi.Execute {
				return nil
			}
			return m.Launch(c, "k", Threads(1), p.X)
		}, xlaffi.DeviceMemory()), config, xlaffitest.Vector[float32](1))
		return err
	}
	m := FromSource("")
	defer m.Close()
	assert.ErrorIs(t, run(m, xlaffitest.Config{}), errors.ErrUnsupported)
	assert.ErrorContains(t, run(m, xlaffitest.Config{Device: new(xlaffitest.Device)}), "a simulated device runs no CUDA code")
	for _, unmade := range []*Module{nil, {}} {
		assert.ErrorContains(t, run(unmade, xlaffitest.Config{}), "was not made by FromSource")
		assert.NoError(t, unmade.Close())
	}
	assert.ErrorContains(t, m.Launch(xlaffi.Call{}, "k", Threads(1)), "after its handler returned")
}

func TestMissingNVRTCSaysWhatToDo(t *testing.T) {
	if !testenv.IsChild(t) {
		testenv.RunChild(t)
		return
	}
	folder := t.TempDir()
	notes := filepath.Join(folder, "notes.txt")
	require.NoError(t, os.WriteFile(notes, []byte("hello"), 0o644))
	for file, want := range map[string]string{notes: "notes.txt is not a shared library", "libm.so.6": "is not the NVRTC of CUDA 12 or later"} {
		t.Setenv("XLACALL_NVRTC", file)
		_, err := Compile("", "sm_80")
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "correct or unset XLACALL_NVRTC")
	}

	t.Setenv("XLACALL_NVRTC", "")
	t.Setenv("XLACALL_CACHE", folder)
	t.Setenv("VIRTUAL_ENV", folder)
	if _, err := Compile("", "sm_80"); err != nil { // A machine with a CUDA toolkit still has it.
		assert.ErrorContains(t, err, folder)
		assert.ErrorContains(t, err, "xlacall install cuda")
	}
}
