// Package sessionfile writes and reads the state of a model's session. docs/formats.md gives the format.
package sessionfile

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash"
	"io"

	"github.com/xlacall/xlacall/internal/status"
)

const (
	magic         = "\x89XLASESS"
	version       = 1
	maxHeaderSize = 64 << 20
)

// Header says what a file holds.
type Header struct {
	// Model is a digest of what gave the state its meaning.
	Model string `json:"model"`
	// Sizes has the size of each named axis of the state.
	Sizes  map[string]int `json:"sizes"`
	Arrays []Array        `json:"arrays"`
}

// Array is a part of the state.
type Array struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
}

// Write writes the header, and the bytes of each of its arrays.
func Write(w io.Writer, h Header, arrays [][]byte) error {
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	prefix := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32([]byte(magic), version), uint32(len(text)))
	digest := sha256.New()
	summed := io.MultiWriter(w, digest)
	for _, section := range [][][]byte{{prefix, text}, arrays} {
		for _, data := range section {
			if _, err := summed.Write(data); err != nil {
				return err
			}
		}
		if _, err := summed.Write(digest.Sum(nil)); err != nil {
			return err
		}
	}
	return nil
}

// Reader is a file whose header has been read and checked.
type Reader struct {
	Header
	source io.Reader
	digest hash.Hash
}

// Open reads the header. It has a checksum of its own, so that damage is never mistaken for another model.
func Open(source io.Reader) (*Reader, error) {
	r := &Reader{digest: sha256.New()}
	r.source = io.TeeReader(source, r.digest)
	prefix := make([]byte, len(magic)+8)
	err := r.read(prefix)
	if (err == nil || errors.Is(err, errCutShort)) && string(prefix[:len(magic)]) != magic {
		return nil, status.Invalidf("the data is not a session that Session.Save wrote")
	} else if err != nil {
		return nil, err
	}
	stored, size := binary.LittleEndian.Uint32(prefix[len(magic):]), binary.LittleEndian.Uint32(prefix[len(magic)+4:])
	if size > maxHeaderSize {
		return nil, errChanged
	}
	text := make([]byte, size)
	if err := r.ReadSection([][]byte{text}); err != nil {
		return nil, err
	}
	if stored != version {
		return nil, status.Errorf(status.FailedPrecondition, "the session has version %d, and this release reads version %d: upgrade xlacall", stored, version)
	}
	if err := json.Unmarshal(text, &r.Header); err != nil {
		return nil, status.Errorf(status.DataLoss, "the session's header is malformed: %w", err)
	}
	return r, nil
}

var (
	errCutShort = status.Errorf(status.DataLoss, "the saved session is cut short")
	errChanged  = status.Errorf(status.DataLoss, "the saved session is damaged: its checksum does not match")
)

// ReadSection fills the slices, and checks the sum that follows them. After Open, that is the arrays and the end of the file.
func (r *Reader) ReadSection(section [][]byte) error {
	for _, data := range section {
		if err := r.read(data); err != nil {
			return err
		}
	}
	var stored [sha256.Size]byte
	want := [sha256.Size]byte(r.digest.Sum(nil))
	if err := r.read(stored[:]); err != nil {
		return err
	}
	if stored != want {
		return errChanged
	}
	return nil
}

func (r *Reader) read(data []byte) error {
	_, err := io.ReadFull(r.source, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}
