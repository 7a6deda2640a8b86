package envelope

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// CPUFeatures returns the sorted names of this processor's optional instruction sets that compiled
// numerical code may use. The names are stored, so they never change.
func CPUFeatures() []string {
	x86, arm := &cpu.X86, &cpu.ARM64
	var names []string
	for name, has := range map[string]bool{
		"sse4.2": x86.HasSSE42, "avx": x86.HasAVX, "avx2": x86.HasAVX2, "fma": x86.HasFMA, "bmi2": x86.HasBMI2,
		"avxvnni": x86.HasAVXVNNI, "avx512f": x86.HasAVX512F, "avx512bw": x86.HasAVX512BW, "avx512dq": x86.HasAVX512DQ,
		"avx512vl": x86.HasAVX512VL, "avx512vbmi": x86.HasAVX512VBMI, "avx512vnni": x86.HasAVX512VNNI,
		"avx512bf16": x86.HasAVX512BF16, "amx": x86.HasAMXTile,
		"lse": arm.HasATOMICS, "fp16": arm.HasASIMDHP, "dotprod": arm.HasASIMDDP, "i8mm": arm.HasI8MM,
		"sve": arm.HasSVE, "sve2": arm.HasSVE2,
	} {
		if has {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
