// Package safetensors loads tensors from files of the safetensors format, into memory that XLA can use as it is.
//
// The one Go library for the format wants a whole file in a slice, and has no shards and no control of alignment.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/pjrt/dtype"
)

const (
	prefixSize    = 8
	maxHeaderSize = 100_000_000 // the format's own limit
	metadataKey   = "__metadata__"
)

var types = map[string]dtype.Type{
	"BOOL": dtype.Pred,
	"I8":   dtype.S8, "I16": dtype.S16, "I32": dtype.S32, "I64": dtype.S64,
	"U8": dtype.U8, "U16": dtype.U16, "U32": dtype.U32, "U64": dtype.U64,
	"F16": dtype.F16, "BF16": dtype.BF16, "F32": dtype.F32, "F64": dtype.F64, "C64": dtype.C64,
	"F8_E5M2": dtype.F8E5M2, "F8_E4M3": dtype.F8E4M3FN, "F8_E8M0": dtype.F8E8M0FNU,
	"F8_E5M2FNUZ": dtype.F8E5M2FNUZ, "F8_E4M3FNUZ": dtype.F8E4M3FNUZ,
}

// tensor is an entry of a header. Once that is checked, its offsets count from the start of the file.
type tensor struct {
	Type    string  `json:"dtype"`
	Shape   []int   `json:"shape"`
	Offsets []int64 `json:"data_offsets"`
}

func (t tensor) start() int64 { return t.Offsets[0] }
func (t tensor) size() int64  { return t.Offsets[1] - t.Offsets[0] }

// header is the start of a file.
type header struct {
	tensors map[string]tensor
	ties    ties
	length  int64
}

// ties is the metadata of a file or an index. A tensor that was left out because it is tied to another has the other's
// name there, as in the files of safetensors.torch.save_model.
type ties map[string]any

// resolve returns the name under which a tensor is stored.
func resolve[T any](name string, stored map[string]T, t ties) (string, error) {
	if _, ok := stored[name]; ok {
		return name, nil
	}
	if other, tied := t[name].(string); tied {
		if _, ok := stored[other]; ok {
			return other, nil
		}
	}
	return "", errMissing(name, slices.Sorted(maps.Keys(stored)))
}

// readHeader consumes exactly the header of a file of that size.
func readHeader(r io.Reader, fileSize int64) (*header, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r, prefix[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("it has %d bytes, too few for a header", fileSize)
	} else if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(prefix[:])
	switch {
	case string(prefix[:]) == "version ":
		return nil, errors.New("it is a Git LFS pointer: fetch the file itself with git lfs pull")
	case size > maxHeaderSize:
		return nil, fmt.Errorf("it starts with %q, which claims a header of %d bytes, and the limit is %d", prefix, size, maxHeaderSize)
	case int64(size) > fileSize-prefixSize:
		return nil, fmt.Errorf("it is cut short: the header claims %d bytes, and the file has %d", size, fileSize)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return nil, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return nil, fmt.Errorf("the header is damaged: %w", err)
	}
	h.length = prefixSize + int64(size)
	return h, place(h.tensors, h.length, fileSize)
}

func parseHeader(text []byte) (*header, error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimRight(text, "\x00"), &entries); err != nil {
		return nil, err
	}
	h := &header{tensors: make(map[string]tensor, len(entries))}
	_ = json.Unmarshal(entries[metadataKey], &h.ties) // Metadata that is absent or of another form ties nothing.
	delete(entries, metadataKey)
	for name, entry := range entries {
		var t tensor
		err := json.Unmarshal(entry, &t)
		if err == nil {
			err = t.check()
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %.100q: %w", name, err)
		}
		h.tensors[name] = t
	}
	return h, nil
}

// check lets an unknown type pass, since the tensor may not be wanted.
func (t tensor) check() error {
	if len(t.Offsets) != 2 || t.start() < 0 || t.Offsets[1] < t.start() {
		return errors.New("data_offsets is not a start and an end")
	}
	if slices.ContainsFunc(t.Shape, func(d int) bool { return d < 0 }) {
		return errors.New("a dimension is negative")
	}
	size := float64(types[t.Type].Size()) // A float cannot wrap around, and is exact for the size of any file.
	for _, d := range t.Shape {
		size *= float64(d)
	}
	if _, known := types[t.Type]; known && size != float64(t.size()) {
		return fmt.Errorf("its type and shape take %.0f bytes, and data_offsets spans %d", size, t.size())
	}
	return nil
}

// place checks that the tensors fill the rest of the file, with no gap or overlap, as the format demands.
func place(tensors map[string]tensor, headerLength, fileSize int64) error {
	names := slices.SortedFunc(maps.Keys(tensors), func(a, b string) int {
		return cmp.Or(slices.Compare(tensors[a].Offsets, tensors[b].Offsets), cmp.Compare(a, b))
	})
	var end int64
	for _, name := range names {
		t := tensors[name]
		if t.start() != end {
			return fmt.Errorf("the header is damaged: tensor %.100q starts at %d, and the one before it ends at %d", name, t.start(), end)
		}
		end = t.Offsets[1]
		t.Offsets[0], t.Offsets[1] = t.Offsets[0]+headerLength, t.Offsets[1]+headerLength
	}
	if data := fileSize - headerLength; end > data {
		return fmt.Errorf("it is cut short: the tensors take %d bytes, and %d follow the header", end, data)
	} else if end < data {
		return fmt.Errorf("the tensors take %d bytes, and %d follow the header", end, data)
	}
	return nil
}
