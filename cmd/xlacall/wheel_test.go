package main

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// The Python tests build a wheel, install it and import it.
func TestWheelTagFollowsWhatTheLibraryNeeds(t *testing.T) {
	for _, c := range []struct{ needed, versions, want string }{
		{"libc.so.6 libm.so.6", "GLIBC_2.2.5 GLIBC_2.34 GLIBC_2.4", "manylinux_2_34"},
		{"libc.so.6 ld-linux-x86-64.so.2", "GLIBC_2.3", "manylinux_2_17"},
		{"libc.so.6", "GLIBC_2.34 GLIBC_ABI_DT_RELR", "manylinux_2_36"},
		{"libc.so.6", "GLIBC_PRIVATE", "linux"},
		{"libc.so.6 libcuda.so.1", "GLIBC_2.34", "linux"},
		{"libc.musl-x86_64.so.1", "", "linux"},
	} {
		var needs []elf.DynamicVersionDep
		for version := range strings.FieldsSeq(c.versions) {
			needs = append(needs, elf.DynamicVersionDep{Dep: version})
		}
		assert.Equal(t, c.want, linuxTag(strings.Fields(c.needed), []elf.DynamicVersionNeed{{Needs: needs}}), c)
	}
}

func TestWheelSaysWhatPyPIWouldRefuse(t *testing.T) {
	assert.Empty(t, wheel{version: "1.0", platform: "manylinux_2_34_x86_64"}.unpublishable())
	assert.Contains(t, wheel{version: "1.0", platform: "linux_x86_64"}.unpublishable(), "the tag linux_x86_64")
	assert.Contains(t, wheel{version: "1.0+mine", platform: "any"}.unpublishable(), "local part")
}

func TestWheelRefusesWhatPipCouldNotUse(t *testing.T) {
	for line, want := range map[string]string{
		"wheel":                    "name one Go main package",
		"wheel . --version v1":     "expected a version such as",
		"wheel . --version 1rc01":  "expected a version such as",
		"wheel ../../pjrt":         "is not one main package",
		"wheel . --name 3d":        `cannot be named "3d"`,
		"wheel ../../examples/jax": `cannot be named "jax"`,
	} {
		status, _, stderr := xlacall(t, strings.Fields(line)...)
		assert.Equal(t, exitWrongCall, status, line)
		assert.Contains(t, stderr, want, line)
	}
}
