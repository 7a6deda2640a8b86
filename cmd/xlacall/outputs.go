package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/xlacall/xlacall/internal/atomicfile"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/npy"
)

var resultFile = regexp.MustCompile(`^out(0|[1-9]\d*)\.npy$`)

func resultPath(dir string, i int) string { return filepath.Join(dir, fmt.Sprintf("out%d.npy", i)) }

// checkWritable fails if a file cannot be created at path, so that a long run is not lost at its end.
func checkWritable(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder", path)
	} else if err == nil && !info.Mode().IsRegular() {
		return nil
	}
	draft, err := atomicfile.NewDraft(path, func(io.Writer) error { return nil })
	if err != nil {
		return err
	}
	return draft.Close()
}

// checkResultDir is checkWritable for a folder of results, which need not exist yet.
func checkResultDir(dir string) error {
	path := resultPath(dir, 0)
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if _, err := os.Stat(parent); !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return checkWritable(path)
}

// earlierResults returns the result files in dir, with out0.npy first.
func earlierResults(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if resultFile.MatchString(entry.Name()) {
			if entry.IsDir() {
				return nil, fmt.Errorf("%s is a folder", filepath.Join(dir, entry.Name()))
			}
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// saveResults replaces the results in dir. Nothing changes until all are on the disk.
// Then the old go before the new come, so the two never mix, and out0.npy is the first to go and
// the last to come.
func saveResults(dir string, results []*pjrt.HostArray) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var drafts []*atomicfile.Draft
	for i, array := range results {
		draft, err := atomicfile.NewDraft(resultPath(dir, i), func(w io.Writer) error { return npy.Write(w, array) })
		if err != nil {
			return err
		}
		defer draft.Close()
		drafts = append(drafts, draft)
	}
	earlier, err := earlierResults(dir)
	if err != nil {
		return err
	}
	for _, path := range earlier {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	for _, draft := range slices.Backward(drafts) {
		if err := draft.Commit(); err != nil {
			return errors.Join(err, removeResults(dir, len(results)))
		}
	}
	return nil
}

func removeResults(dir string, n int) error {
	for i := range n {
		if err := os.Remove(resultPath(dir, i)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
