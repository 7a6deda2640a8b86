package npy_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/pjrt/npy"
	"github.com/xlacall/xlacall/tests/testenv"
)

// file builds an .npy file from its header's text and its data.
func file(version byte, header string, data ...byte) []byte {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))
	if version == 1 {
		length = length[:2]
	}
	return slices.Concat([]byte("\x93NUMPY"), []byte{version, 0}, length, []byte(header), data)
}

func plain(descr, shape string, data ...byte) []byte {
	return file(1, "{'descr': "+descr+", 'fortran_order': False, 'shape': "+shape+", }\n", data...)
}

func hostArray[T dtype.Element](t testing.TB, values []T, dims ...int) *pjrt.HostArray {
	array, err := pjrt.ArrayOf(values, dims...)
	require.NoError(t, err)
	return array.HostArray
}

func assertSame(t testing.TB, want, got *pjrt.HostArray, note ...any) {
	t.Helper()
	assert.Equal(t, want.String(), got.String(), note...)
	assert.Equal(t, string(want.Bytes()), string(got.Bytes()), note...)
}

func encoded(t testing.TB, array *pjrt.HostArray) []byte {
	var out bytes.Buffer
	require.NoError(t, npy.Write(&out, array))
	return out.Bytes()
}

// allocated returns the bytes that fn allocates.
func allocated(fn func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

var (
	little      = []byte{1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0}
	sameAsClean = map[string][]byte{
		"clean":              plain("'<i2'", "(2, 3)", little...),
		"version 2":          file(2, "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }\n", little...),
		"version 3":          file(3, "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }\n", little...),
		"big-endian":         plain("'>i2'", "(2, 3)", 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6),
		"Fortran big-endian": file(1, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", 0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6),
		"Python 2":           plain("'<i2'", "(2L, 3L)", little...),
		"another writer":     file(1, `{"shape":(2,3,),"fortran_order":False,"descr":"=i2"}`, little...),
	}
)

func TestFilesAsUsersSaveThem(t *testing.T) {
	for name, data := range sameAsClean {
		got, err := npy.Read(bytes.NewReader(data))
		require.NoError(t, err, name)
		assertSame(t, hostArray(t, []int16{1, 2, 3, 4, 5, 6}, 2, 3), got, name)
	}
}

func TestUnusualArrays(t *testing.T) {
	for want, data := range map[*pjrt.HostArray][]byte{
		hostArray(t, []uint8{9}):                                       plain("'|u1'", "()", 9),
		hostArray(t, []float32{}, 2, 0):                                file(1, "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 0)}"),
		hostArray(t, []bool{false, true}, 2):                           plain("'|b1'", "(2,)", 0, 200),
		hostArray(t, []complex64{1 - 2i}, 1):                           plain("'>c8'", "(1,)", 0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0),
		hostArray(t, dtype.FromFloats[dtype.BFloat16]([]float32{1.5})): plain("'<V2'", "()", 0xc0, 0x3f),
	} {
		got, err := npy.Read(bytes.NewReader(data), npy.RawAs(dtype.BF16))
		require.NoError(t, err, want)
		assertSame(t, want, got)
	}
}

var refused = map[string][]byte{
	"not an .npy file":          []byte("1,2,3\n4,5,6\n"),
	"Python pickle":             []byte("\x80\x04\x95"),
	"an .npz archive":           []byte("PK\x03\x04"),
	"format version 4.0":        file(4, "{}"),
	"pickled Python objects":    plain("'|O'", "()", 0x80, 4),
	"structured":                plain("[('a', '<i4')]", "(1,)"),
	"holds strings":             plain("'<U3'", "(1,)"),
	"holds times":               plain("'<M8[ns]'", "(1,)"),
	"bfloat16":                  plain("'<V2'", "(1,)"),
	`"<f16") holds a type`:      plain("'<f16'", "(1,)"),
	`want a dimension's length`: plain("'<f4'", "(-1,)"),
	`got "9999999999`:           plain("'<f4'", "(99999999999999999999,)"),
	"lacks one of":              file(1, "{'descr': '<f4', 'shape': ()}"),
	`key "shape" twice`:         plain("'<f4'", "(), 'shape': ()"),
	`unknown key "extra"`:       plain("'<f4'", "(), 'extra': 1"),
	`want a string, got "{{`:    file(2, strings.Repeat("{", 100_000)),
	"needs 8 bytes, got 3":      plain("'<f4'", "(2,)", 1, 2, 3),
}

func TestRefusalsNameTheCause(t *testing.T) {
	for want, data := range refused {
		_, err := npy.Read(bytes.NewReader(data))
		assert.ErrorContains(t, err, want)
	}
	whole := sameAsClean["version 2"]
	for size := 1; size < len(whole); size++ {
		_, err := npy.Read(bytes.NewReader(whole[:size]))
		require.ErrorIs(t, err, io.ErrUnexpectedEOF, size)
	}
}

func TestAHeaderIsNotTrusted(t *testing.T) {
	for want, data := range map[string][]byte{
		"1099511627776 bytes, and the limit is": plain("'|u1'", "(1099511627776,)"),
		"too large for any memory":              plain("'<f8'", "(4294967296, 4294967296)"),
		"65 dimensions":                         plain("'<f8'", "("+strings.Repeat("1,", 65)+")"),
		"claims to be 4294967295 bytes long":    []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"needs 8000000000 bytes, got 2":         plain("'<f8'", "(1000000000,)", 1, 2),
	} {
		var err error
		assert.Less(t, allocated(func() { _, err = npy.Read(bytes.NewReader(data)) }), uint64(1<<20))
		assert.ErrorContains(t, err, want)
		assert.Equal(t, !strings.HasPrefix(want, "needs"), errors.Is(err, npy.ErrTooLarge), want)
	}
}

func TestEveryTypeOfNumPysRoundTrips(t *testing.T) {
	var stream bytes.Buffer
	var written []*pjrt.HostArray
	for _, elem := range dtype.All() {
		for _, dims := range [][]int{{}, {100}, {2, 0}, {2, 3, 1}} {
			if elem == dtype.Token {
				continue
			}
			array, err := pjrt.NewHostArray(elem, dims...)
			require.NoError(t, err)
			for i := range array.Bytes() {
				array.Bytes()[i] = byte(i % 3 % 2)
			}
			hostmem.Normalize(array.Bytes(), elem)
			require.NoError(t, npy.Write(&stream, array))
			assert.Zero(t, (len(encoded(t, array))-len(array.Bytes()))%64)
			written = append(written, array)
		}
	}
	require.Len(t, written, (len(dtype.All())-1)*4)
	for _, want := range written {
		got, err := npy.Read(&stream, npy.RawAs(want.Type()))
		require.NoError(t, err)
		assertSame(t, want, got)
	}
	_, err := npy.Read(&stream)
	assert.Equal(t, io.EOF, err)
}

func TestAViewIsWrittenInLogicalOrder(t *testing.T) {
	view, err := hostArray(t, []int8{1, 2, 3, 4}, 2, 2).WithLayout(pjrt.ColumnMajor(2))
	require.NoError(t, err)
	assert.Equal(t, encoded(t, hostArray(t, []int8{1, 3, 2, 4}, 2, 2)), encoded(t, view))
	assert.ErrorContains(t, npy.Write(io.Discard, nil), "nil")
}

func TestSaveAndLoad(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "données 1.npy"), hostArray(t, []float64{1, 2}, 2)
	require.NoError(t, npy.Save(path, want))
	entries, err := npy.Load(path)
	require.NoError(t, err)
	require.Len(t, entries, 1)
	assert.Equal(t, "données 1", entries[0].Name)
	assertSame(t, want, entries[0].Array)

	for cause, content := range map[string][]byte{"is empty": nil, "more data after the f64[2] array": bytes.Repeat(encoded(t, want), 2)} {
		require.NoError(t, os.WriteFile(path, content, 0o644))
		_, err = npy.Load(path)
		assert.ErrorContains(t, err, cause)
		assert.ErrorContains(t, err, path)
	}
	_, err = npy.Load(path + "x")
	assert.ErrorIs(t, err, os.ErrNotExist)
	_, err = npy.Load(t.TempDir())
	assert.ErrorContains(t, err, "is a directory")
}

func TestSaveReplacesTheContentAlone(t *testing.T) {
	dir, array := t.TempDir(), hostArray(t, []int8{1})
	path, link := filepath.Join(dir, "x.npy"), filepath.Join(dir, "link.npy")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Symlink(path, link))
	require.NoError(t, npy.Save(link, array))
	info, err := os.Lstat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.EqualValues(t, len(encoded(t, array)), info.Size())
	assert.ErrorIs(t, npy.Save(filepath.Join(dir, "absent", "x.npy"), array), os.ErrNotExist)
}

func TestAFullDiskLeavesTheOldFile(t *testing.T) {
	if !testenv.IsChild(t) {
		testenv.RunChild(t)
		return
	}
	dir, old, large := t.TempDir(), hostArray(t, []int8{1}), hostArray(t, make([]int8, 1<<20), 1<<20)
	path := filepath.Join(dir, "x.npy")
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 19, Max: 1 << 19}))
	require.NoError(t, npy.Save(path, old))
	assert.ErrorIs(t, npy.Save(path, large), syscall.EFBIG)
	assert.ErrorIs(t, npy.SaveArchive(path, []npy.Entry{{Name: "x", Array: large}}), syscall.EFBIG)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, encoded(t, old), content)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func FuzzRead(f *testing.F) {
	for _, seeds := range []map[string][]byte{sameAsClean, refused} {
		for _, data := range seeds {
			f.Add(data[:min(len(data), 200)])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if array, err := npy.Read(bytes.NewReader(data)); err == nil && npy.Supports(array.Type()) {
			again, err := npy.Read(bytes.NewReader(encoded(t, array)))
			require.NoError(t, err)
			assertSame(t, array, again)
		}
	})
}
