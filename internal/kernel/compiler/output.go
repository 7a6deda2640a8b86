package compiler

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
)

// Output is what the generator makes of one package.
type Output struct {
	// Files holds the text of each file by its name, or by its absolute path if it lies in another package. A nil
	// text is that of a file that must not exist.
	Files map[string][]byte
	// Report has a line on each loop, which says whether it is vectorized and why not, and on each choice that
	// keeps a result right at some cost.
	Report []string
}

// Path returns the place of one of an [Output]'s files, for the package in dir.
func Path(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Write puts the files in dir. It leaves alone those that are right already, and never replaces a file that
// the generator did not write.
func (o *Output) Write(dir string) error {
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(o.Files)) {
		switch old, err := os.ReadFile(Path(dir, name)); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case len(old) > 0 && !bytes.Contains(old, bytes.TrimSpace([]byte(cwrite.Header))):
			return fmt.Errorf("%s was not written by xlacall gen, which needs that name; rename the file", name)
		case !bytes.Equal(old, o.Files[name]):
			changed = append(changed, name)
		}
	}
	for _, name := range changed {
		var err error
		if path := Path(dir, name); o.Files[name] == nil {
			err = os.Remove(path)
		} else {
			err = os.WriteFile(path, o.Files[name], 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
