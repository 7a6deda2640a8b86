package npy

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/xlacall/xlacall/internal/atomicfile"
	"github.com/xlacall/xlacall/pjrt"
)

const (
	extension  = ".npy"
	maxEntries = 100_000
)

// Entry is one named array of an .npz archive.
type Entry struct {
	// Name is the key that NumPy shows, without ".npy". It is as the file gives it, so check it
	// before you use it as a path.
	Name  string
	Array *pjrt.HostArray
}

// ReadArchive reads all the arrays of an .npz archive of the given size, in the order that they
// are stored.
func ReadArchive(r io.ReaderAt, size int64, opts ...ReadOption) ([]Entry, error) {
	entries, err := newDecoder(opts).archive(r, size)
	if err != nil {
		return nil, fmt.Errorf("npy: read archive: %w", err)
	}
	return entries, nil
}

func (d *decoder) archive(r io.ReaderAt, size int64) ([]Entry, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("this is no .npz archive, or one that is cut short: %w", err)
	}
	files, err := d.arrayFiles(archive)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(files))
	for i, file := range files {
		entries[i].Name = strings.TrimSuffix(file.Name, extension)
		if entries[i].Array, err = d.entry(file); err != nil {
			return nil, fmt.Errorf("array %q: %w", entries[i].Name, err)
		}
	}
	return entries, nil
}

// arrayFiles checks the archive's directory, so that one past the limits is refused unexpanded.
func (d *decoder) arrayFiles(archive *zip.Reader) ([]*zip.File, error) {
	if len(archive.File) > maxEntries {
		return nil, fmt.Errorf("%w: the archive has %d entries, and the limit is %d", ErrTooLarge, len(archive.File), maxEntries)
	}
	var files []*zip.File
	var total float64 // The sizes of a damaged archive can overflow an integer.
	seen := map[string]bool{}
	for _, file := range archive.File {
		name := strings.TrimSuffix(file.Name, extension)
		if strings.HasSuffix(file.Name, "/") || strings.HasPrefix(name, "__MACOSX/") || path.Base(name) == ".DS_Store" {
			continue // An archiver's own entries.
		}
		if seen[name] {
			return nil, fmt.Errorf("two arrays are named %q", name)
		}
		seen[name] = true
		files = append(files, file)
		total += max(float64(file.UncompressedSize64)-maxHeaderSize, 0)
	}
	if total > float64(d.limit) {
		return nil, fmt.Errorf("%w: the archive expands to over %.0f bytes, and the limit is %d", ErrTooLarge, total, d.limit)
	}
	return files, nil
}

func (d *decoder) entry(file *zip.File) (*pjrt.HostArray, error) {
	r, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return d.wholeArray(r)
}

// ArchiveOption changes how an archive is written.
type ArchiveOption func(*archiveSettings)

type archiveSettings struct{ method uint16 }

// Compressed deflates the arrays, as numpy.savez_compressed does.
func Compressed() ArchiveOption { return func(s *archiveSettings) { s.method = zip.Deflate } }

// WriteArchive writes the entries as an .npz archive. The same entries give the same bytes. It
// writes nothing if a name is refused or an array is nil.
func WriteArchive(w io.Writer, entries []Entry, opts ...ArchiveOption) error {
	if err := encodeArchive(w, entries, opts); err != nil {
		return fmt.Errorf("npy: write archive: %w", err)
	}
	return nil
}

// SaveArchive writes the entries to an .npz file. If it fails, the path is left as it was.
func SaveArchive(path string, entries []Entry, opts ...ArchiveOption) error {
	if err := atomicfile.Write(path, func(w io.Writer) error { return encodeArchive(w, entries, opts) }); err != nil {
		return fmt.Errorf("npy: save %s: %w", path, err)
	}
	return nil
}

func encodeArchive(w io.Writer, entries []Entry, opts []ArchiveOption) error {
	settings := archiveSettings{method: zip.Store}
	for _, opt := range opts {
		if opt != nil {
			opt(&settings)
		}
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		if !fs.ValidPath(entry.Name) || strings.ContainsAny(entry.Name, "\\\x00") {
			return fmt.Errorf("%q cannot name an array: use UTF-8 text that is a relative path with no dot segments", entry.Name)
		}
		if seen[entry.Name] {
			return fmt.Errorf("two arrays are named %q", entry.Name)
		}
		seen[entry.Name] = true
		if _, err := headerOf(entry.Array); err != nil {
			return fmt.Errorf("array %q: %w", entry.Name, err)
		}
	}

	archive := zip.NewWriter(w)
	for _, entry := range entries {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: entry.Name + extension, Method: settings.method})
		if err == nil {
			err = encode(file, entry.Array)
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", entry.Name, err)
		}
	}
	return archive.Close()
}
