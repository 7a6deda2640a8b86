// Package jsonfile reads the small JSON files that describe a model.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/xlacall/xlacall/internal/status"
)

const maxSize = 64 << 20

// Read decodes the file into value. A byte order mark, which some editors add, chooses the encoding.
func Read(folder fs.FS, name string, value any) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(text) > maxSize {
		return status.Errorf(status.ResourceExhausted, "%s is larger than the limit of %d MiB", name, maxSize>>20)
	}
	if err := json.Unmarshal(text, value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return status.Invalidf("%s is not the JSON that was expected: %w", name, err)
	}
	return nil
}
