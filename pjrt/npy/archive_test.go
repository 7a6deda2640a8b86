package npy_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/pjrt/npy"
)

type member struct {
	name string
	data []byte
}

func zipped(t testing.TB, method uint16, members ...member) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, m := range members {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: m.name, Method: method})
		require.NoError(t, err)
		_, err = w.Write(m.data)
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func readArchive(data []byte, opts ...npy.ReadOption) ([]npy.Entry, error) {
	return npy.ReadArchive(bytes.NewReader(data), int64(len(data)), opts...)
}

func TestArchivesRoundTripInOrder(t *testing.T) {
	want := []npy.Entry{
		{Name: "z", Array: hostArray(t, make([]float32, 1000), 10, 100)},
		{Name: "layer 1/poids é.npy", Array: hostArray(t, []int64{-1})},
		{Name: "a", Array: hostArray(t, []bool{}, 0)},
	}
	for _, opts := range [][]npy.ArchiveOption{nil, {npy.Compressed()}} {
		path := filepath.Join(t.TempDir(), "wrongly named.npy")
		require.NoError(t, npy.SaveArchive(path, want, opts...))
		got, err := npy.Load(path)
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for i := range want {
			assert.Equal(t, want[i].Name, got[i].Name)
			assertSame(t, want[i].Array, got[i].Array)
		}
		var out bytes.Buffer
		require.NoError(t, npy.WriteArchive(&out, want, opts...))
		assert.Equal(t, opts != nil, out.Len() < 4000)
	}
}

func TestArchivesThatCannotBeWritten(t *testing.T) {
	x := hostArray(t, []int8{1})
	for want, last := range map[string]npy.Entry{
		`two arrays are named "x"`: {Name: "x", Array: x},
		`"../y" cannot name`:       {Name: "../y", Array: x},
		`"/y" cannot name`:         {Name: "/y", Array: x},
		`"" cannot name`:           {Array: x},
		`"y": the array is nil`:    {Name: "y"},
	} {
		var out bytes.Buffer
		assert.ErrorContains(t, npy.WriteArchive(&out, []npy.Entry{{Name: "x", Array: x}, last}), want)
		assert.Zero(t, out.Len())
	}
}

func TestDamagedArchives(t *testing.T) {
	x := member{"x.npy", plain("'|u1'", "(2,)", 0xab, 0xcd)}
	good := zipped(t, zip.Store, x)
	for want, data := range map[string][]byte{
		"one that is cut short":                  good[:len(good)-10],
		`"x": zip: checksum error`:               bytes.Replace(good, []byte{0xab, 0xcd}, []byte{0xab, 0xcc}, 1),
		`two arrays are named "x"`:               zipped(t, zip.Store, x, x),
		`"notes.txt": this is not an .npy file`:  zipped(t, zip.Store, x, member{"notes.txt", []byte("hello")}),
		`"y": unsupported operation: the array `: zipped(t, zip.Deflate, x, member{"y.npy", refused["pickled Python objects"]}),
	} {
		_, err := readArchive(data)
		assert.ErrorContains(t, err, want)
	}
	entries, err := readArchive(zipped(t, zip.Store, member{name: "dir/"}, x, member{"__MACOSX/._x.npy", []byte{0}}))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAnArchiveThatExpandsWithoutEnd(t *testing.T) {
	const size = 4 << 20
	one := zipped(t, zip.Deflate, member{"x.npy", plain("'|u1'", fmt.Sprintf("(%d,)", size), make([]byte, size)...)})
	repeated := func(count int, change func(*zip.FileHeader)) []byte {
		source, err := zip.NewReader(bytes.NewReader(one), int64(len(one)))
		require.NoError(t, err)
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		for i := range count {
			source.File[0].Name = fmt.Sprint(i)
			change(&source.File[0].FileHeader)
			require.NoError(t, archive.Copy(source.File[0]))
		}
		require.NoError(t, archive.Close())
		return out.Bytes()
	}
	honest := func(*zip.FileHeader) {}
	for want, data := range map[string][]byte{
		"the archive expands to over 18":   repeated(6000, honest),
		"the archive expands to over 3689": repeated(4, func(h *zip.FileHeader) { h.UncompressedSize64 = 1<<63 - 1 }),
		"not a valid zip file":             repeated(1, func(h *zip.FileHeader) { h.UncompressedSize64 = 1000 }),
	} {
		var err error
		assert.Less(t, allocated(func() { _, err = readArchive(data) }), uint64(size))
		assert.ErrorContains(t, err, want)
	}

	_, err := readArchive(repeated(2, honest), npy.MaxBytes(2*size))
	require.NoError(t, err)
	_, err = readArchive(repeated(2, honest), npy.MaxBytes(2*size-1))
	assert.ErrorIs(t, err, npy.ErrTooLarge)
}

func FuzzReadArchive(f *testing.F) {
	const limit = 1 << 16
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		f.Add(zipped(f, method, member{"a.npy", sameAsClean["clean"]}, member{"../b", sameAsClean["Fortran big-endian"]}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := readArchive(data, npy.MaxBytes(limit))
		total := 0
		for _, entry := range entries {
			total += len(entry.Array.Bytes())
		}
		require.LessOrEqual(t, total, limit)
	})
}

func TestAnArchiveKeepsBFloat16(t *testing.T) {
	want, err := pjrt.HostArrayOf(dtype.BF16, []byte{0x80, 0x3f, 0x00, 0x40}, 2)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "a.npz")
	require.NoError(t, npy.SaveArchive(path, []npy.Entry{{Name: "w", Array: want}}))
	got, err := npy.Load(path, npy.RawAs(dtype.BF16))
	require.NoError(t, err)
	assertSame(t, want, got[0].Array)
}
