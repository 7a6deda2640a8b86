package devicecode

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestArchitectureFor(t *testing.T) {
	supported := []int{75, 80, 90, 120}
	for capability, want := range map[int]string{75: "sm_75", 90: "sm_90", 87: "compute_80", 130: "compute_120"} {
		got, err := architectureFor(capability, supported)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := architectureFor(70, supported)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.ErrorContains(t, err, "compute capability 7.0, and this NVRTC needs 7.5")
}

func TestCheckImage(t *testing.T) {
	path, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	fatbin := fatbinMagic + "\x01\x00\x10\x00" + "\x04\x00\x00\x00\x00\x00\x00\x00" + "body"
	assert.NoError(t, checkImage([]byte(fatbin)))
	for image, want := range map[string]string{
		"":                         "is empty",
		fatbin[:8]:                 "cut short",
		fatbin[:len(fatbin)-1]:     "cut short",
		string(program):            "is not a cubin",
		"\xff\xfe.\x00v\x00e\x00r": "PTX in UTF-8",
	} {
		assert.ErrorContains(t, checkImage([]byte(image)), want)
	}
}
