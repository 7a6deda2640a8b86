package safetensors_test

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/model/safetensors"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/modeltest"
)

func onDisk(t *testing.T, content []byte) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "w"), content, 0o666))
	return dir
}

func bytesOf(t *testing.T, numbers any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, numbers)
	require.NoError(t, err)
	return data
}

func TestATensorOfAnotherTypeLoadsIfItFits(t *testing.T) {
	for _, c := range []struct {
		from   string
		stored any
		to     dtype.Type
		want   any
	}{
		{"I64", []int64{math.MinInt32, math.MaxInt32}, dtype.S32, []int32{math.MinInt32, math.MaxInt32}},
		{"I64", []int64{0, 255}, dtype.U8, []uint8{0, 255}},
		{"I8", []int8{-1, 1}, dtype.S64, []int64{-1, 1}},
		{"U64", []uint64{0, math.MaxUint32}, dtype.U32, []uint32{0, math.MaxUint32}},
		{"F64", []float64{0.1, math.Inf(-1)}, dtype.F32, []float32{0.1, float32(math.Inf(-1))}},
		{"F8_E4M3FNUZ", []uint8{1, 2}, dtype.F8E4M3FNUZ, []uint8{1, 2}},
		{"F8_E5M2FNUZ", []uint8{1, 2}, dtype.F8E5M2FNUZ, []uint8{1, 2}},
		{"I64", []int64{0, 5000000123}, dtype.S32, `tensor "a": it has the value 5000000123, which does not fit the s32`},
		{"I64", []int64{0, math.MaxInt32 + 1}, dtype.S32, "2147483648, which does not fit"},
		{"I64", []int64{0, -1}, dtype.U64, "-1, which does not fit"},
		{"U64", []uint64{0, math.MaxUint64}, dtype.S32, "18446744073709551615, which does not fit"},
		{"F64", []float64{0, 1e300}, dtype.F32, "1e+300, which does not fit"},
		{"F32", []float32{0, 1}, dtype.S32, "is f32[2], and the model was exported for s32[2]"},
	} {
		folder := os.DirFS(onDisk(t, modeltest.Safetensors(t, 0, modeltest.Tensor{Name: "a", Type: c.from, Shape: []int{2}, Data: c.stored})))
		tensors, err := safetensors.Map(t.Context(), folder, "w", []safetensors.Want{{Name: "a", Type: c.to, Dims: []int{2}}})
		if message, refused := c.want.(string); refused {
			assert.ErrorContains(t, err, message)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, bytesOf(t, c.want), tensors.Data["a"], "%s to %v", c.from, c.to)
		tensors.Release()
	}
}

func TestTensorsOfSeveralPieces(t *testing.T) {
	const n = 1<<20 + 3
	wide, narrow := make([]int64, n), make([]int32, n)
	for i := range n {
		wide[i], narrow[i] = int64(-i), int32(-i)
	}
	content := modeltest.Safetensors(t, 8, modeltest.Tensor{Name: "wide", Type: "I64", Shape: []int{n}, Data: wide},
		modeltest.Scale, modeltest.Tensor{Name: "narrow", Type: "I32", Shape: []int{n}, Data: narrow})
	for _, folder := range []fs.FS{os.DirFS(onDisk(t, content)), fstest.MapFS{"w": {Data: content}}} {
		tensors, err := safetensors.Load(t.Context(), folder, "w", []safetensors.Want{
			{Name: "narrow", Type: dtype.S32, Dims: []int{n}}, {Name: "wide", Type: dtype.S32, Dims: []int{n}},
		})
		require.NoError(t, err)
		assert.Equal(t, bytesOf(t, narrow), tensors.Data["narrow"])
		assert.Equal(t, tensors.Data["narrow"], tensors.Data["wide"])
		tensors.Release()
	}
}

func TestTiedTensorsShareTheirBytes(t *testing.T) {
	const stored = `"a": {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]}, "c": {"dtype": "U8", "shape": [1], "data_offsets": [1, 2]}`
	folder := fstest.MapFS{
		"tied":       {Data: modeltest.WithHeader(`{"__metadata__": {"format": "pt", "b": "a", "c": "a"}, `+stored+"}", []byte{7, 8})},
		"shard":      {Data: modeltest.WithHeader("{"+stored+"}", []byte{7, 8})},
		"index.json": {Data: []byte(`{"metadata": {"total_size": 2, "b": "a"}, "weight_map": {"a": "shard", "c": "shard"}}`)},
	}
	var wanted []safetensors.Want
	for _, name := range []string{"b", "a", "c"} {
		wanted = append(wanted, safetensors.Want{Name: name, Type: dtype.U8, Dims: []int{1}})
	}
	for _, name := range []string{"tied", "index.json"} {
		tensors, err := safetensors.Load(t.Context(), folder, name, wanted)
		require.NoError(t, err)
		assert.Equal(t, map[string][]byte{"a": {7}, "b": {7}, "c": {8}}, tensors.Data)
		assert.Same(t, &tensors.Data["a"][0], &tensors.Data["b"][0])
		tensors.Release()
		names, err := safetensors.Names(folder, name)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c"}, names)
	}
	_, err := safetensors.Load(t.Context(), folder, "shard", wanted)
	assert.ErrorContains(t, err, `there is no tensor "b"`)
}

func TestTheLimitOfAHeaderIsTheFormats(t *testing.T) {
	const limit = 100_000_000
	header := `{"a": {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}}`
	// The parser drops trailing zeros without looking at each as JSON.
	content := modeltest.WithHeader(header+strings.Repeat("\x00", limit-len(header)), []byte{7})
	names, err := safetensors.Names(fstest.MapFS{"w": {Data: content}}, "w")
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, names)
	binary.LittleEndian.PutUint64(content, limit+1)
	_, err = safetensors.Names(fstest.MapFS{"w": {Data: content}}, "w")
	assert.ErrorContains(t, err, fmt.Sprint("the limit is ", limit))
}

// growing is a folder whose files gain a byte when they are first read.
type growing string

type growingFile struct{ *os.File }

func (g growing) Open(name string) (fs.File, error) {
	file, err := os.OpenFile(filepath.Join(string(g), name), os.O_RDWR, 0)
	return growingFile{file}, err
}

func (f growingFile) Read(data []byte) (int, error) {
	if _, err := f.WriteAt([]byte{0}, 1000); err != nil {
		return 0, err
	}
	return f.File.Read(data)
}

func TestAFileThatChangesWhileItIsReadIsRefused(t *testing.T) {
	folder := growing(onDisk(t, modeltest.Safetensors(t, 0, modeltest.Scale)))
	_, err := safetensors.Load(t.Context(), folder, "w", []safetensors.Want{{Name: modeltest.Scale.Name, Type: dtype.F32, Dims: []int{2}}})
	assert.ErrorContains(t, err, "changed while it was being read")
}
