package model_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
	"github.com/xlacall/xlacall/xlaffi"
)

func TestAFolderOfTheFirstRelease(t *testing.T) {
	m := load(t, newClient(t, 1), "testdata/released")
	assert.Equal(t, []string{"main"}, m.Entries())
	results := call(t, m, "main", model.Inputs{"in1": array([]float32{1, 2}, 2), "in0": array([]float32{5, 7}, 2)})
	assert.Equal(t, []float32{4, 5}, values[float32](t, results, "out0", 2))
	assert.Equal(t, []float32{12}, values[float32](t, results, "out1"))
	_, err := m.NewSession(nil)
	assert.ErrorContains(t, err, "no entry point is stateful")
}

func TestAFolderForEachBatchSize(t *testing.T) {
	client := newClient(t, 1)
	for size, name := range map[int]string{1: "batch1", 2: "batch2"} {
		m := load(t, client, filepath.Join("testdata", "batches", name))
		results := call(t, m, "main", model.Inputs{"x": array([]float32{5, 7}[:size], size), "y": array([]float32{1, 2}[:size], size)})
		assert.Equal(t, []float32{4, 5}[:size], values[float32](t, results, "difference", size))
	}
}

func TestWeightsAreWhatWasLoaded(t *testing.T) {
	dir := modeltest.Copy(t, "weighted")
	m := load(t, newClient(t, 1), dir)
	zeros := modeltest.Scale
	zeros.Data = []float32{0, 0}
	for _, content := range [][]byte{modeltest.Safetensors(t, 0, zeros, modeltest.Bias), nil} {
		write(t, dir, "model.safetensors", content)
		checkWeights(t, m)
	}
}

func TestTheManifestListsCallbacks(t *testing.T) {
	dir := modeltest.Copy(t, "weighted")
	editManifest(t, dir, `"name":"report"`, `"name":"report","callbacks":[0]`)
	info, err := load(t, newClient(t, 1), dir).Describe("report")
	require.NoError(t, err)
	assert.Equal(t, []uint64{0}, info.Callbacks)
}

func TestAModelInAnArchive(t *testing.T) {
	dir := modeltest.Copy(t, "weighted")
	unused := modeltest.Tensor{Name: "unused", Type: "F6_E2M3", Shape: []int{4}, Data: []uint8{1, 2, 3}}
	write(t, dir, "model.safetensors", modeltest.Safetensors(t, 0, modeltest.Scale, unused, modeltest.Bias))
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	require.NoError(t, w.AddFS(os.DirFS(dir)))
	require.NoError(t, w.Close())
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	require.NoError(t, err)
	m, err := model.LoadFS(t.Context(), newClient(t, 1), archive, model.Lazy())
	require.NoError(t, err)
	defer m.Close()
	clear(packed.Bytes())
	checkWeights(t, m)
}

func TestWeightsAsHuggingFacePublishesThem(t *testing.T) {
	client, dir, hub := newClient(t, 2), modeltest.Copy(t, "weighted"), t.TempDir()
	require.NoError(t, os.Remove(filepath.Join(dir, "model.safetensors")))
	_, err := model.Load(t.Context(), client, dir)
	assert.ErrorContains(t, err, "the model was exported without them")

	// Its files are aligned to 8 bytes or not at all, and its cache holds them behind links.
	write(t, hub, "blob1", modeltest.Safetensors(t, 8, modeltest.Scale))
	write(t, hub, "blob2", modeltest.Safetensors(t, 3, modeltest.Bias))
	require.NoError(t, os.Symlink("blob1", filepath.Join(hub, "model-00001-of-00002.safetensors")))
	require.NoError(t, os.Symlink("blob2", filepath.Join(hub, "model-00002-of-00002.safetensors")))
	write(t, hub, "model.safetensors.index.json", `{"metadata": {"total_size": 12}, "weight_map": {
		"layer.scale": "model-00001-of-00002.safetensors", "bias": "model-00002-of-00002.safetensors", "other": "absent"}}`)
	checkWeights(t, load(t, client, dir, model.Weights(os.DirFS(hub), "model.safetensors.index.json")))

	require.NoError(t, os.CopyFS(hub, os.DirFS(dir)))
	checkWeights(t, load(t, client, hub))
	write(t, hub, "model.safetensors.index.json", `{"weight_map": {"bias": "../blob2"}}`)
	_, err = model.Load(t.Context(), client, hub)
	assert.ErrorContains(t, err, `the shard "../blob2" is not the path of a file in its folder`)
}

func TestWrongWeightsAreRefused(t *testing.T) {
	client, dir := newClient(t, 1), modeltest.Copy(t, "weighted")
	good := modeltest.Safetensors(t, 0, modeltest.Scale, modeltest.Bias)
	withScale := func(name, elem string, shape []int, data any) []byte {
		return modeltest.Safetensors(t, 0, modeltest.Bias, modeltest.Tensor{Name: name, Type: elem, Shape: shape, Data: data})
	}
	header := func(tensors string) []byte { return modeltest.WithHeader("{"+tensors+"}", make([]byte, 8)) }
	for want, content := range map[string][]byte{
		"it has 0 bytes":                                                       nil,
		"cut short: the header claims":                                         good[:20],
		"cut short: the tensors take 12 bytes":                                 good[:len(good)-1],
		"take 12 bytes, and 13 follow":                                         append(bytes.Clone(good), 0),
		"claims a header of 1099511627776 bytes":                               binary.LittleEndian.AppendUint64(nil, 1<<40),
		`it starts with "<!DOCTYP"`:                                            []byte("<!DOCTYPE html>"),
		"Git LFS pointer":                                                      []byte("version https://git-lfs.github.com/spec/v1\n"),
		"the header is damaged: invalid character":                             header("x"),
		"is not a start and an end":                                            header(`"a": {"dtype": "U8", "shape": [8], "data_offsets": [8, 0]}`),
		"a dimension is negative":                                              header(`"a": {"dtype": "U8", "shape": [-2, -4], "data_offsets": [0, 8]}`),
		"take 18446744073709551616 bytes":                                      header(`"a": {"dtype": "U8", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}`),
		`"b" starts at 4, and the one before it end`:                           header(`"a": {"dtype": "?", "data_offsets": [0, 8]}, "b": {"dtype": "?", "data_offsets": [4, 8]}`),
		`is f16[2], and the model was exported for f32[2]`:                     withScale("layer.scale", "F16", []int{2}, []uint16{0, 0}),
		`is f32[1 2], and the model was exported for f32[2]`:                   withScale("layer.scale", "F32", []int{1, 2}, []float32{0, 0}),
		`no tensor "layer.scale"; it has 2 tensors, such as ["m.layer.scale"]`: withScale("m.layer.scale", "F32", []int{2}, []float32{0, 0}),
	} {
		write(t, dir, "model.safetensors", content)
		_, err := model.Load(t.Context(), client, dir)
		assert.ErrorContains(t, err, "weights: model.safetensors: ", want)
		assert.ErrorContains(t, err, want)
	}
}

func TestAWrongManifestIsRefused(t *testing.T) {
	client := newClient(t, 1)
	for want, edit := range map[string][2]string{
		"has version 3, and this release reads up to version 2":      {`"version":1`, `"version":3,"state":"new"`},
		"has no version number":                                      {`"version":1,`, ``},
		"the JSON that was expected: line 1: invalid":                {`"version":1,`, `"version":1`},
		`exported for "cuda", and the client is for "cpu"`:           {`"cpu"`, `"cuda"`},
		`"../softmax-length4`:                                        {`"file":"`, `"file":"../`},
		`open absent-softmax`:                                        {`"file":"`, `"file":"absent-`},
		`array "scores": dtype: parse "float"`:                       {`"f32"`, `"float"`},
		`the fill value "80ff" is not the 4 bytes`:                   {`"000080ff"`, `"80ff"`},
		`the dimension -1 is neither`:                                {`["length"]`, `[-1]`},
		`input "scores" has a dimension of null`:                     {`["length"]`, `[null]`},
		`for each of the axes ["length"], and has map[n:4]`:          {`{"length":4}`, `{"n":4}`},
		`more than one entry point has the name "add"`:               {`"name":"softmax"`, `"name":"add"`},
		`state "state" needs a "fill"`:                               {`"shape":[],"fill":"00000000"`, `"shape":[]`},
		`parameter "scores" is f32[4], and the manifest says f32[5]`: {`{"length":4}`, `{"length":5}`},
		`the program has 1 parameter, and the manifest describes 2`:  {`"stateful":false`, `"stateful":true`},
	} {
		dir := modeltest.Copy(t, "small")
		editManifest(t, dir, edit[0], edit[1])
		_, err := model.Load(t.Context(), client, dir)
		assert.ErrorContains(t, err, want)
	}
	for dir, want := range map[string]string{
		t.TempDir():                   "has neither xlacall.json nor program.mlir",
		"testdata/absent":             "no such file",
		"testdata/small/xlacall.json": "a model is a folder",
	} {
		_, err := model.Load(t.Context(), client, dir)
		assert.ErrorContains(t, err, want)
	}
	_, err := model.Load(t.Context(), client, "testdata/small", model.Devices(newClient(t, 1).Devices()...))
	assert.ErrorContains(t, err, "not one of the client's")
}

func TestAManifestAsEditorsSaveIt(t *testing.T) {
	client, dir := newClient(t, 1), modeltest.Copy(t, "small")
	clean, err := fs.ReadFile(os.DirFS(dir), "xlacall.json")
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(string(clean))
	require.NoError(t, err)
	for _, text := range []string{"\ufeff" + strings.ReplaceAll(string(clean), "\n", "\r\n"), wide, `{"later": 1,` + string(clean[1:])} {
		write(t, dir, "xlacall.json", text)
		assert.Equal(t, []string{"softmax", "add"}, load(t, client, dir).Entries())
	}
}

func TestAMissingHandlerFailsLoadOrTheLazyCall(t *testing.T) {
	client, dir := newClient(t, 1), modeltest.Copy(t, "weighted")
	paths, err := filepath.Glob(filepath.Join(dir, "look-*"))
	require.NoError(t, err)
	text, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	target := "late_" + filepath.Base(filepath.Dir(filepath.Dir(dir))) // Registration outlasts the test.
	write(t, dir, filepath.Base(paths[0]), strings.ReplaceAll(string(text), "model_look", target))

	var missing *pjrt.MissingTargetsError
	_, err = model.Load(t.Context(), client, dir)
	assert.ErrorAs(t, err, &missing)
	m := load(t, client, dir)
	_, err = m.Call(t.Context(), "look", nil)
	assert.ErrorAs(t, err, &missing)
	require.NoError(t, xlaffi.Register(client, xlaffi.Define(target, func(_ xlaffi.Call, p lookParams) error {
		p.Y.Data()[0] = 9
		return nil
	})))
	assert.Equal(t, []float32{9}, values[float32](t, call(t, m, "look", nil), "out0"))
}

func TestTheCacheServesTheNextStartWithItsDefaults(t *testing.T) {
	dir, cache := modeltest.Copy(t, "weighted"), filepath.Join(t.TempDir(), "cache")
	var entries []os.FileInfo
	for range 2 {
		client := newClient(t, 2)
		var seen sighting
		m := load(t, client, dir, model.Cache(cache), model.CompileOptions(pjrt.Defaults(into(&seen))), model.Devices(client.Devices()[1]))
		assert.Equal(t, []float32{3}, values[float32](t, call(t, m, "look", nil), "out0"))
		assert.Equal(t, 1, seen.device)
		paths, err := filepath.Glob(filepath.Join(cache, "*"))
		require.NoError(t, err)
		require.Len(t, paths, 1)
		info, err := os.Stat(paths[0])
		require.NoError(t, err)
		entries = append(entries, info)
	}
	assert.True(t, os.SameFile(entries[0], entries[1]), "the second start compiled again")
}
