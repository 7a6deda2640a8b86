package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"debug/elf"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xlacall/xlacall/internal/atomicfile"
)

// wheel is a Python package that has no extension module, and so suits every Python 3.
type wheel struct {
	name, version, platform, requiresPython string
	description                             string // in Markdown
	requires                                []string
	files                                   map[string][]byte
}

// save writes the wheel into a folder, and returns its path. The same files give the same bytes.
func (w wheel) save(folder string) (string, error) {
	stem := regexp.MustCompile(`_+`).ReplaceAllString(strings.ToLower(w.name), "_") + "-" + w.version
	tag, info := "py3-none-"+w.platform, stem+".dist-info/"

	files := maps.Clone(w.files)
	files[info+"METADATA"] = fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\nRequires-Python: %s\nRequires-Dist: %s\nDescription-Content-Type: text/markdown\n\n%s",
		w.name, w.version, w.requiresPython, strings.Join(w.requires, "\nRequires-Dist: "), w.description)
	files[info+"WHEEL"] = fmt.Appendf(nil, "Wheel-Version: 1.0\nGenerator: xlacall\nRoot-Is-Purelib: %t\nTag: %s\n", w.platform == "any", tag)
	names := append(slices.Sorted(maps.Keys(w.files)), info+"METADATA", info+"WHEEL")
	var record []byte
	for _, name := range names {
		sum := sha256.Sum256(files[name])
		record = fmt.Appendf(record, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[name]))
	}
	files[info+"RECORD"] = fmt.Appendf(record, "%sRECORD,,\n", info)

	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(folder, stem+"-"+tag+".whl")
	return path, atomicfile.Write(path, func(out io.Writer) error { return writeZip(out, append(names, info+"RECORD"), files) })
}

// writeZip gives each entry's sizes and checksum before its data. Package zip would put them in a data descriptor
// after it, which PyPI refuses.
func writeZip(out io.Writer, names []string, files map[string][]byte) error {
	const zipVersion = 20 // The first with deflate.
	archive := zip.NewWriter(out)
	for _, name := range names {
		data, err := deflate(files[name])
		if err != nil {
			return err
		}
		// CreateRaw ignores the field Modified, and reads those that FileInfoHeader sets.
		header, err := zip.FileInfoHeader((&zip.FileHeader{Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}).FileInfo())
		if err != nil {
			return err
		}
		header.Name, header.Method, header.CreatorVersion, header.ReaderVersion = name, zip.Deflate, zipVersion, zipVersion
		header.CRC32 = crc32.ChecksumIEEE(files[name])
		header.CompressedSize64, header.UncompressedSize64 = uint64(len(data)), uint64(len(files[name]))
		header.SetMode(0o644)
		entry, err := archive.CreateRaw(header)
		if err == nil {
			_, err = entry.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func deflate(data []byte) ([]byte, error) {
	var compressed bytes.Buffer
	w, err := flate.NewWriter(&compressed, flate.DefaultCompression)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}

// unpublishable returns why PyPI would refuse the wheel, or nothing. pip installs it either way.
func (w wheel) unpublishable() string {
	switch {
	case strings.HasPrefix(w.platform, "linux_"):
		return "the library needs more than glibc, so it has the tag " + w.platform
	case strings.Contains(w.version, "+"):
		return "its version has a local part, after the +"
	}
	return ""
}

var (
	wheelMachines = map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"}
	partOfGlibc   = regexp.MustCompile(`^(lib(c|m|dl|pthread|resolv|rt|util)|ld-linux-.*)\.so\.\d+$`)
)

// oldestGlibc is the minor version of the oldest manylinux tag that both machines have.
const oldestGlibc = 17

// platformTag returns the tag of the systems that can load a library.
func platformTag(library []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(library))
	if err != nil || wheelMachines[file.Machine] == "" {
		return "", errors.New("a wheel can be built only for linux/amd64 and linux/arm64")
	}
	offered, errOffered := file.DynamicSymbols()
	needed, errNeeded := file.ImportedLibraries()
	if err := errors.Join(errOffered, errNeeded); err != nil {
		return "", err
	}
	if !slices.ContainsFunc(offered, func(s elf.Symbol) bool { return s.Name == "xlacall_open" }) {
		return "", errors.New("the library offers no handlers; call export.Handlers in an init function")
	}
	versions, _ := file.DynamicVersionNeeds() // Another C library has none, and linuxTag knows it by its name.
	return linuxTag(needed, versions) + "_" + wheelMachines[file.Machine], nil
}

// linuxTag promises a version of glibc if the library needs nothing else, and otherwise nothing.
func linuxTag(needed []string, versions []elf.DynamicVersionNeed) string {
	if slices.ContainsFunc(needed, func(name string) bool { return !partOfGlibc.MatchString(name) }) {
		return "linux"
	}
	newest := oldestGlibc
	for _, library := range versions {
		for _, need := range library.Needs {
			var minor int
			if need.Dep == "GLIBC_ABI_DT_RELR" {
				minor = 36
			} else if _, err := fmt.Sscanf(need.Dep, "GLIBC_2.%d", &minor); err != nil {
				return "linux"
			}
			newest = max(newest, minor)
		}
	}
	return fmt.Sprintf("manylinux_2_%d", newest)
}
