package device

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"

	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

var (
	//go:embed prelude.cuh
	prelude string
	//go:embed support.cuh
	support string
)

const largestBlock = 256

var halfTypes = map[dtype.Type]string{dtype.BF16: "xkd_bf16", dtype.F16: "xkd_f16"}

// storedAs has the types that the generated code reads and writes as others.
var storedAs = map[string]string{"bool": "u8", "c64": "xkd_complex<f32>", "c128": "xkd_complex<f64>"}

// source joins the generated code and entry points.
func source(generated, entries string, lanes int) devicecode.Source {
	return devicecode.Source{
		Name: manifest.CUDAFile,
		Text: prelude + "#line 1\n" + generated + "\n#line 1 \"entry.cu\"\n" + support + entries,
		// Go rounds each product. Where a kernel allows fusing, the generated code asks for it.
		Options: []string{"--std=c++17", "--fmad=false", "--disable-warnings", fmt.Sprint("-DXKD_LANES=", lanes)},
	}
}

// entryWriter collects the parts of an entry point, in which a thread runs its members one after another.
type entryWriter struct {
	layout
	fn *manifest.Function

	params, args []string
	// Statements that come before the loop over the thread's members, before and after the call in it, and after it.
	start, before, after, end strings.Builder
	conversions               map[string]bool
}

// entryPoint writes a kernel whose parameters are all 64 bits wide. [Job.words] gives their values.
func entryPoint(fn *manifest.Function, l layout) string {
	w := entryWriter{layout: l, fn: fn, params: []string{"u64 n", "xkd_report *report"}, conversions: map[string]bool{}}
	w.coordinates()
	for i, p := range fn.Params {
		w.argument(i, p)
	}
	block, first, team, call := largestBlock, "xkd_thread() * width", "", fn.Entry+"(args, 0, 1, &fault)"
	failed := "member"
	switch {
	case l.inOrder:
		call, failed = fn.Entry+"(args, 0, n, &fault)", "fault.member"
	case fn.Launch:
		call = fn.Entry + "(args, member, member + 1, &fault)"
	case l.lanes > 1:
		// The first lane goes on alone. If the team has failed, it finds out where by doing the work again.
		block, first, call = l.lanes, "blockIdx.x", "failed && "+call
		together := fn.TeamEntry + "(args, 0, 1, &fault)"
		if l.grid {
			first, together = "blockIdx.x % (u32)n", fn.GridEntry+"(args, blockIdx.x / (u32)n, gridDim.x / (u32)n, &fault)"
			call = "failed && member < ((volatile xkd_report *)report)->member && " + fn.Entry + "(args, 0, 1, &fault)" // Unless another block has.
		}
		team = fmt.Sprintf("    const bool failed = %s;\n    if (threadIdx.x != 0) return;\n", together)
	}
	text := fmt.Sprintf(`
extern "C" __global__ void __launch_bounds__(%d) %s(%s) {
  const int width = %d;
  const u64 first = %s;
  if (first >= n) return;
%s#pragma unroll
  for (int j = 0; j < width; j++) {
    const u64 member = j == 0 || first + j < n ? first + j : n - 1;
%s    const xk_arg args[] = {%s};
    xk_thread fault;
%s    if (%s) return xkd_fail(report, %s, fault.site, fault.index, fault.length);
%s  }
%s}
`, block, entryName(fn, l), strings.Join(w.params, ", "), l.width, first, &w.start, &w.before, strings.Join(append(w.args, "{}"), ", "),
		team, call, failed, &w.after, &w.end)
	for _, half := range []dtype.Type{dtype.BF16, dtype.F16} {
		if w.conversions[halfTypes[half]] {
			text += fmt.Sprintf("XKD_CONVERSIONS(%s)\n", halfTypes[half])
		}
	}
	return text
}

// coordinates finds the member's place along each axis of the batch.
func (w *entryWriter) coordinates() {
	if w.rank == 0 {
		return
	}
	number := "u32"
	if w.huge {
		number = "u64"
	}
	fmt.Fprintf(&w.before, "    %s at0 = member;\n", number)
	for axis := w.rank - 1; axis > 0; axis-- {
		w.params = append(w.params, fmt.Sprintf("u64 size%d", axis))
		fmt.Fprintf(&w.before, "    const %[1]s at%[2]d = at0 %% (%[1]s)size%[2]d;\n    at0 /= (%[1]s)size%[2]d;\n", number, axis)
	}
}

func (w *entryWriter) argument(i int, p manifest.Param) {
	if !isBuffer(p) {
		w.params, w.args = append(w.params, fmt.Sprintf("i64 len%d", i)), append(w.args, fmt.Sprintf("{0, len%d, 0}", i))
		return
	}
	inMemory := InMemory(p)
	p.Type = cmp.Or(storedAs[p.Type], p.Type)
	a, stored := w.layout.args[i], p.Type
	if half, ok := halfTypes[a.half]; ok && inMemory {
		w.conversions[half] = true
	} else if ok {
		stored = half
	}
	pointer := stored + " *"
	if p.Role != manifest.Result {
		pointer = "const " + pointer
	}
	// A launch may be given one array twice, and the lanes of a team read each other's results.
	if !w.fn.Launch && (w.lanes == 1 || p.Role != manifest.Result) {
		pointer += "__restrict__ "
	}
	w.params = append(w.params, fmt.Sprintf("%sdata%d", pointer, i), fmt.Sprintf("i64 len%d", i))

	address := fmt.Sprintf("data%d", i)
	if a.dense {
		address += fmt.Sprintf(" + member * len%d", i)
	}
	for _, axis := range a.varies {
		w.params = append(w.params, fmt.Sprintf("u64 stride%d_%d", i, axis))
		address += fmt.Sprintf(" + at%d * stride%d_%[1]d", axis, i)
	}
	if inMemory {
		w.args = append(w.args, fmt.Sprintf("{(void *)(%s), len%d, 0}", address, i))
		return
	}

	w.args = append(w.args, fmt.Sprintf("{&value%d, 1, 1}", i))
	switch {
	case p.Role == manifest.Result:
		fmt.Fprintf(&w.start, "  xkd_group<%s, width> group%d;\n", stored, i)
		fmt.Fprintf(&w.before, "    %s value%d;\n", p.Type, i)
		fmt.Fprintf(&w.after, "    group%d.element[j] = value%[1]d;\n", i)
		fmt.Fprintf(&w.end, "  xkd_store(data%d, first, n, group%[1]d);\n", i)
	case a.dense:
		fmt.Fprintf(&w.start, "  const auto group%d = xkd_load<width>(data%[1]d, first, n);\n", i)
		fmt.Fprintf(&w.before, "    %s value%d = group%[2]d.element[j];\n", p.Type, i)
	default:
		fmt.Fprintf(&w.before, "    %s value%d = *(%s);\n", p.Type, i, address)
	}
}

// words returns the arguments of the entry point for a layout.
func (job *Job) words(fn *manifest.Function, l layout, report uintptr) *devicecode.Arguments {
	words := new(devicecode.Arguments)
	words.AddWord(uint64(job.N))
	words.AddWord(uint64(report))
	for axis := l.rank - 1; axis > 0; axis-- {
		words.AddWord(uint64(job.Batch[axis]))
	}
	for i, arg := range job.Args {
		if isBuffer(fn.Params[i]) {
			words.AddWord(uint64(uintptr(arg.Data)))
		}
		words.AddWord(uint64(arg.Len))
		for _, axis := range l.args[i].varies {
			words.AddWord(uint64(arg.Strides[axis]))
		}
	}
	return words
}
