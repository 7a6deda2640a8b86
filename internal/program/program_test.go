package program_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/internal/wire"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/programtest"
	"github.com/xlacall/xlacall/tests/testenv"
)

func read[T string | []byte](t *testing.T, data T) *program.Program {
	t.Helper()
	p, err := program.Read(t.Context(), []byte(data), "cpu")
	require.NoError(t, err)
	return p
}

// outline returns what must be the same in every form of a program.
func outline(p *program.Program) program.Program {
	q := *p
	q.Format, q.Code, q.Version, q.Calls = 0, nil, nil, slices.Clone(p.Calls)
	for i := range q.Calls {
		q.Calls[i].Line = 0
	}
	return q
}

func inMain(body string) string { return "func.func @main() {\n" + body + "\nreturn\n}" }

func TestOutline(t *testing.T) {
	text := read(t, programtest.Get(t, "outline.mlir"))
	require.Equal(t, program.Text, text.Format)
	matrix, token := hlo.Shape{Type: dtype.F32, Dims: []int{2, 3}}, hlo.Shape{Type: dtype.Token}
	require.Equal(t, []hlo.Shape{matrix, {Type: dtype.C128, Dims: []int{4}, Dynamic: []bool{true}}, token}, text.Params)
	require.Equal(t, []hlo.Shape{matrix, token}, text.Results)
	var calls []string
	for _, call := range text.Calls {
		calls = append(calls, fmt.Sprintf("%s %t %d", call.Target, call.Typed, call.Line))
	}
	require.Equal(t, []string{`a b" true 4`, "legacy false 5", "generic true 6"}, calls)
	require.Equal(t, []int{3, 2}, []int{text.Replicas, text.Partitions})
	require.Equal(t, program.Peers{Replicas: 3, Devices: 6}, text.Peers)
	require.Equal(t, "outfeed", text.Feed)
	require.False(t, text.Symbolic())

	bytecode := read(t, programtest.Get(t, "outline.mlirbc"))
	require.Equal(t, program.Bytecode, bytecode.Format)
	require.Equal(t, []int{1, 15, 0}, bytecode.Version)
	require.Equal(t, outline(text), outline(bytecode))
}

func TestSideEffectsAreReadInEveryFormat(t *testing.T) {
	for _, name := range []string{"effects.mlir", "effects.mlirbc", "effects.old.mlirbc", "effects.pb"} {
		var calls [][2]bool
		for _, call := range read(t, programtest.Get(t, name)).Calls {
			calls = append(calls, [2]bool{call.SideEffect, call.HasResults})
		}
		require.Equal(t, [][2]bool{{true, true}, {false, true}, {true, false}}, calls, name)
	}
}

func TestGenericFormWithAliasesAndLocations(t *testing.T) {
	p := read(t, `
#here = loc("func.func"("a.py":1:2))
#config = {n = 1 : i64}
!row = tensor<2 x ui8>
"builtin.module"() ({
  "func.func"() <{function_type = (!row) -> tuple<!row, tensor<i1>>, sym_name = "main"}> ({
  ^bb0(%x: !row loc("stablehlo.infeed"(#here))):
    %0 = "stablehlo.custom_call"(%x) <{api_version = 4 : i32, backend_config = #config, call_target_name = "main"}>
      : (!row) -> tuple<!row, tensor<i1>> loc(callsite(#here at "stablehlo.outfeed"(#here)))
    "func.return"(%0) : (tuple<!row, tensor<i1>>) -> ()
  }) : () -> ()
}) {mhlo.num_replicas = 2 : i32} : () -> ()`)
	row := hlo.Shape{Type: dtype.U8, Dims: []int{2}}
	require.Equal(t, []hlo.Shape{row}, p.Params)
	require.Equal(t, []hlo.Shape{row, {Type: dtype.Pred}}, p.Results)
	require.Equal(t, []string{"main"}, p.Targets())
	require.True(t, p.Calls[0].Typed)
	require.Equal(t, 2, p.Replicas)
	require.Empty(t, p.Feed)
}

func TestHLOProto(t *testing.T) {
	module := programtest.Get(t, "add.pb")
	for _, data := range [][]byte{module, wire.Message{}.Bytes(1, module)} {
		p := read(t, data)
		require.Equal(t, "hlo", p.Format.PJRT())
		require.Equal(t, module, p.Code)
		require.Equal(t, []int{2}, p.Params[0].Dims)
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	clean := strings.Replace(string(programtest.Get(t, "scale.mlir")), "custom_call @scale", "custom_call @\"é\u00a0𝑥\"", 1)
	want := read(t, clean)
	require.Equal(t, []string{"é\u00a0𝑥"}, want.Targets())
	for name, data := range programtest.Saved(clean) {
		before := bytes.Clone(data)
		got := read(t, data)
		require.Equal(t, want.Calls, got.Calls, name)
		require.Equal(t, outline(want), outline(got), name)
		require.Equal(t, before, data, "%s: the input was changed", name)
	}
}

func TestOtherEncodingsAreNamedAsTheCause(t *testing.T) {
	for name, data := range programtest.Misencoded(string(programtest.Get(t, "scale.mlir"))) {
		_, err := program.Read(t.Context(), data, "")
		require.ErrorContains(t, err, "text must be UTF-8, or UTF-16 with a byte order mark", name)
	}
}

func TestSymbolic(t *testing.T) {
	require.True(t, read(t, programtest.Get(t, "symbolic.mlir")).Symbolic())
	require.True(t, read(t, programtest.Get(t, "symbolic.mlirbc")).Symbolic())
	require.True(t, read(t, "func.func @main(%x: tensor<*xf32>) { return }").Symbolic())
}

func TestRefusals(t *testing.T) {
	get := func(name string) string { return string(programtest.Get(t, name)) }
	for _, c := range []struct{ data, want string }{
		{"", "empty"},
		{"\ufeff \r\n", "empty"},
		{"name,age\nAda,36\n", "not StableHLO"},
		{"model.mlir", "name of a file"},
		{"\x00\x01\x02\x03garbage", "binary data"},
		{get("add.pb")[:60], "binary data"},
		{"\x93NUMPY\x01\x00", "NumPy array"},
		{"\x1f\x8b\x08", "gzip"},
		{"// dumped\nHloModule jit_f, entry_computation_layout={()->f32[]}", "HLO text"},
		{"<\x00\x00\x008\x00`\x00" + get("add.mlirbc"), "damaged or cut short"},
		{string(envelope.Seal(envelope.Header{}, nil)), "Deserialize"},
		{strings.ToValidUTF8(get("add.mlirbc"), "\ufffd"), "saved as text"},
		{`b'ML\xefR\rStableHLO_v1'`, "saved as text"},
		{"func.func @forward() { return }", "rename @forward"},
		{"func.func private @main() { return }", "private"},
		{get("bodyless.mlir"), "line 1: function @external has no body"},
		{get("bodyless.mlirbc"), "@external has no body"},
		{inMain("") + "\nfunc.func private @f(tensor<f32>) -> tensor<f32> attributes {a = 1} loc(unknown)", "@f has no body"},
		{inMain("") + `"func.func"() <{function_type = () -> (), sym_name = "f"}> ({}) : () -> ()`, "@f has no body"},
		{get("recursive.mlir"), "@main calls itself"},
		{get("recursive.mlirbc"), "@main calls itself"},
		{inMain("") + "func.func @f() { call @g() : () -> () } func.func private @g() { call @f() : () -> () }", "@f calls itself"},
		{get("index.mlir"), "line 2: custom call \"f\" has an attribute of type index"},
		{get("index.mlirbc"), "type index"},
		{get("index.pb"), "type index"},
		{inMain("stablehlo.custom_call @f() {mhlo.backend_config = {n = 1 : index}} : () -> ()"), "type index"},
		{"#n = 1 : index\n#config = {a = [#n]}\n" + inMain("stablehlo.custom_call @f() {backend_config = #config} : () -> ()"), "type index"},
		{"!i = index\n" + inMain("stablehlo.custom_call @f() {backend_config = {n = 1 : !i}} : () -> ()"), "type index"},
		{get("recursive.old.mlirbc"), "@main calls itself"},
		{get("elementwise.mlir"), `line 5: the region of a stablehlo.reduce runs custom call "plus"`},
		{get("elementwise.mlirbc"), "region of a stablehlo.reduce"},
		{get("elementwise.pb"), "region of a stablehlo.reduce"},
		{get("bitcast.mlir"), "line 5: a bitcast_convert between i1 and i8"},
		{get("bitcast.mlirbc"), "between i1 and i8"},
		{get("bitcast.old.mlirbc"), "between i1 and i8"},
		{inMain(`%0 = "stablehlo.bitcast_convert"(%x) : (tensor<f32>) -> tensor<32xi1>`), "between i1 and f32"},
		{get("columns.mlir"), "result 1 has a dynamic dimension and a layout"},
		{get("columns.mlirbc"), "result 1 has a dynamic dimension and a layout"},
		{inMain("%0 = stablehlo.custom_call @TopK() : () -> tensor<f32>"), `"TopK" has no operands`},
		{"func.func @main(%x: tensor<4294967296x4294967296xf32>) { return }", "overflows"},
		{"func.func @main(%x: tensor<99999999999999999999xf32>) { return }", "overflows"},
		{"func.func @main(%x: tensor<" + strings.Repeat("1x", program.MaxRank+1) + "f32>) { return }", "65 dimensions"},
		{programtest.Chain(program.MaxDepth+1, 1), "nest more than 512"},
		{programtest.Chain(20000, 1), "nest more than 512"},
		{programtest.Chain(40, 2), "once they are inlined"},
		{programtest.Nested(program.MaxDepth + 1), "nest more than 512"},
		{programtest.Nested(1000), "nest more than"},
		{inMain(strings.Repeat("tuple<", 100000)), "brackets nest"},
		{inMain("dense<" + strings.Repeat("[", 100000)), "brackets nest"},
	} {
		_, err := program.Read(t.Context(), []byte(c.data), "cpu")
		require.ErrorContains(t, err, c.want, "%.80q", c.data)
	}
}

func TestHandlerInEveryElementwiseRegion(t *testing.T) {
	const call = "stablehlo.custom_call @f(%a) : (tensor<f32>) -> ()"
	for _, name := range []string{"all_reduce", "map", "reduce", "reduce_scatter", "reduce_window", "scatter", "select_and_scatter", "sort"} {
		for _, region := range []string{
			call, `"stablehlo.case"(%i) ({` + call + "}) : () -> ()",
			"stablehlo.while() cond {} do {}", `"stablehlo.sort"(%a) ({}) : () -> ()`, "chlo.top_k(%a, k = 1) : tensor<2xf32>",
		} {
			_, err := program.Read(t.Context(), []byte(inMain(`"stablehlo.`+name+`"(%x) ({}, {`+region+"}) : () -> ()")), "cpu")
			require.ErrorContains(t, err, "region of a stablehlo."+name+" runs")
		}
		read(t, inMain(`"stablehlo.`+name+`"(%x) ({`+strings.Replace(call, "@f", "@Sharding", 1)+"}) : () -> ()\n"+call))
	}
}

func TestLookalikesAreNotRefused(t *testing.T) {
	for _, text := range []string{
		programtest.Chain(program.MaxDepth, 1),
		programtest.Nested(program.MaxDepth),
		inMain(`stablehlo.custom_call @main() {api_version = 4 : i32, backend_config = {index = 1, s = "1 : index", ` +
			`replica_groups = dense<9> : tensor<i64>}, operand_layouts = [dense<> : tensor<0xindex>]} : () -> ()`),
		inMain("") + "func.func private @dead() { stablehlo.custom_call @Sharding() : () -> ()\n return }",
		inMain("%0 = stablehlo.bitcast_convert %x : (tensor<8xi1>) -> tensor<8xi1>"),
		strings.Replace(string(programtest.Get(t, "columns.mlir")), "{0,1}", "{1,0}", 1),
		"func.func @main(%x: tensor<0x4294967296x4294967296xf32>) { return }",
		"func.func @main(%x: tensor<f32>) -> {", // XLA reports syntax errors, with their columns.
		"func.func @main(%x: tensor<f32>) tensor<f32> { return }",
	} {
		require.Zero(t, read(t, text).Peers)
	}
}

func TestPeers(t *testing.T) {
	for literal, want := range map[string]int{
		"[[0, 1], // 99\n [7, -1]]": 8, "0": 1, "": 0, `"0x01000000000000000500000000000000"`: 6,
	} {
		p := read(t, inMain(`"stablehlo.collective_permute"() <{source_target_pairs = dense<`+literal+`> : tensor<1x2xi64>}> : () -> ()`))
		require.Equal(t, want, p.Peers.Replicas, literal)
	}
}

func corpus(t *testing.T) (paths []string) {
	require.NoError(t, filepath.WalkDir(testenv.Shared(t, "corpus"), func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".mlir") {
			paths = append(paths, path)
		}
		return err
	}))
	require.NotEmpty(t, paths)
	return paths
}

func TestCorpus(t *testing.T) {
	call := regexp.MustCompile(`custom_call @([\w.]+)\(`)
	for _, path := range corpus(t) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		p, err := program.Read(t.Context(), text, "cpu")
		require.NoError(t, err, path)
		require.True(t, p.HasSignature, path)
		for _, shape := range slices.Concat(p.Params, p.Results) {
			require.True(t, shape.Type.Valid(), path)
		}

		var want []string
		for _, match := range call.FindAllSubmatch(text, -1) {
			want = append(want, string(match[1]))
		}
		var got []string
		for _, call := range p.Calls {
			got = append(got, call.Target)
			require.NotEmpty(t, program.Provider(call.Target), path)
			require.Equal(t, !strings.HasPrefix(call.Target, "check."), call.Typed, path)
		}
		require.Equal(t, slices.Compact(slices.Sorted(slices.Values(want))), slices.Compact(slices.Sorted(slices.Values(got))), path)
	}
}

func TestNear(t *testing.T) {
	known := []string{"scale", "scales", "rms_norm", "add", "softmax"}
	for name, want := range map[string][]string{
		"sclae": {"scale", "scales"}, "RmsNorm": {"rms_norm"}, "ad": {"add"}, "gelu": nil, "x": nil,
	} {
		require.Equal(t, want, program.Near(name, known), name)
	}
}

func TestBuiltin(t *testing.T) {
	for target, want := range map[string]bool{
		"__gpu$TopK": true, "HostExecute": true, "__cublas$gemm": true, "__cub$DeviceRadixSort": true, "Sharding": true,
		"__mine": false, "price$usd": false, "top_k": false,
	} {
		require.Equal(t, want, program.Builtin(target), target)
	}
}

func TestProvider(t *testing.T) {
	for target, want := range map[string]string{
		"lapack_zgeev_ffi": "lapack", "tridiagonal_solve_perturbed_ffi": "lapack", "cpu_csr_sparse_dense_ffi": "lapack",
		"check.expect_eq": "check", "xla_ffi_python_cpu_callback": "callback", "rms_norm_bwd": "rmsnorm",
	} {
		require.Equal(t, "github.com/xlacall/xlacall/handlers/"+want, program.Provider(target))
	}
	require.Empty(t, program.Provider("lapack_spotrf"))
}

var fuzzSeeds = []string{
	"outline.mlir", "outline.mlirbc", "index.mlirbc", "composite.mlirbc", "scale.mlir", "add.pb",
	"bitcast.old.mlirbc", "columns.mlir", "effect.export", "unused.export",
}

func requireSurvives(t *testing.T, data []byte) {
	before := bytes.Clone(data)
	if p, err := program.Read(t.Context(), data, "cpu"); err == nil {
		require.NotEmpty(t, p.Code)
		require.True(t, slices.IsSorted(p.Targets()))
	}
	require.True(t, bytes.Equal(before, data), "the input was changed")
}

func TestDamageAtAnyByte(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, name := range fuzzSeeds {
		whole := programtest.Get(t, name)
		for i := range whole {
			damaged := bytes.Clone(whole)
			damaged[i] ^= 1 << random.IntN(8)
			requireSurvives(t, damaged)
			requireSurvives(t, whole[:i])
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, name := range fuzzSeeds {
		f.Add(programtest.Get(f, name))
	}
	f.Add(programtest.Saved(programtest.Nested(2))["UTF-16LE"])
	f.Fuzz(requireSurvives)
}
