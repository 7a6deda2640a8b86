// Package envelope wraps a serialized executable with a checksum and a record of what made it.
//
// XLA loads whatever bytes it is given: a flipped bit can crash it or go unnoticed, and so can
// an executable from another build. docs/formats.md gives the layout.
package envelope

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/xlacall/xlacall/internal/wire"
)

const (
	// The first byte is not text, so that no program starts like an envelope.
	magic = "\x89XLACALL"
	// version changes only for what older readers must not skip. A new header field keeps it.
	version = 1

	prefixSize = len(magic) + 4 + 4 + 8
)

// The ways in which Open fails.
var (
	ErrNotEnvelope = errors.New("the data is not an executable serialized by xlacall")
	ErrDamaged     = errors.New("the serialized executable is damaged")
	ErrNewer       = errors.New("the serialized executable is in a newer format")
)

// Origin identifies a build of a plugin.
type Origin struct {
	Platform, PlatformVersion string
	// PJRT and StableHLO are dotted version numbers. StableHLO is empty if the plugin states none.
	PJRT, StableHLO string
	// Arch is Go's name for the architecture of the host.
	Arch string
}

func (o Origin) String() string {
	return fmt.Sprintf("%s (version %q, PJRT %s, StableHLO %s, %s)", o.Platform, o.PlatformVersion, o.PJRT, o.StableHLO, o.Arch)
}

// Header says what an executable needs of the process that loads it.
type Header struct {
	Origin
	// CPUFeatures are the instruction sets that its host code may use.
	CPUFeatures []string
	// Targets are the XLA FFI targets that it calls.
	Targets []string
	// Replicas and Partitions are those that it was compiled for. The first release did not record them.
	Replicas, Partitions int
}

// The numbers of the header's fields that are not text.
const (
	replicasField   = 8
	partitionsField = 9
)

// fields gives the header's text fields, which are numbered from 1 in this order.
func (h *Header) fields() (single []*string, repeated []*[]string) {
	return []*string{&h.Platform, &h.PlatformVersion, &h.PJRT, &h.StableHLO, &h.Arch},
		[]*[]string{&h.CPUFeatures, &h.Targets}
}

// Is reports whether data starts like an envelope.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(magic)) }

// Seal returns payload in an envelope.
func Seal(h Header, payload []byte) []byte {
	var header wire.Message
	single, repeated := h.fields()
	for i, value := range single {
		header = header.Text(1+i, *value)
	}
	for i, values := range repeated {
		for _, value := range *values {
			header = header.Text(1+len(single)+i, value)
		}
	}
	if h.Replicas != 0 {
		header = header.Int(replicasField, int64(h.Replicas)).Int(partitionsField, int64(h.Partitions))
	}

	data := make([]byte, 0, prefixSize+len(header)+len(payload)+sha256.Size)
	data = append(data, magic...)
	data = binary.LittleEndian.AppendUint32(data, version)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(header)))
	data = binary.LittleEndian.AppendUint64(data, uint64(len(payload)))
	data = append(append(data, header...), payload...)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...)
}

// Open checks an envelope and returns its contents. The payload shares memory with data.
func Open(data []byte) (h Header, payload []byte, err error) {
	if !Is(data) {
		return Header{}, nil, ErrNotEnvelope
	}
	if len(data) < prefixSize+sha256.Size {
		return Header{}, nil, fmt.Errorf("%w: it is cut short at %d bytes", ErrDamaged, len(data))
	}
	// Every version ends with the checksum, so damage is never mistaken for a newer format.
	sealed, sum := data[:len(data)-sha256.Size], data[len(data)-sha256.Size:]
	if sha256.Sum256(sealed) != [sha256.Size]byte(sum) {
		return Header{}, nil, fmt.Errorf("%w: its checksum does not match, so it was cut short or changed", ErrDamaged)
	}
	numbers, body := sealed[len(magic):prefixSize], sealed[prefixSize:]
	if v := binary.LittleEndian.Uint32(numbers); v != version {
		return Header{}, nil, fmt.Errorf("%w: it has version %d, and this xlacall reads version %d", ErrNewer, v, version)
	}
	headerSize, payloadSize := uint64(binary.LittleEndian.Uint32(numbers[4:])), binary.LittleEndian.Uint64(numbers[8:])
	if headerSize > uint64(len(body)) || payloadSize != uint64(len(body))-headerSize {
		return Header{}, nil, fmt.Errorf("%w: its stated sizes do not add up", ErrDamaged)
	}

	single, repeated := h.fields()
	err = wire.Read(body[:headerSize], func(f wire.Field) error {
		switch i := f.Number - 1; {
		case f.Number == replicasField:
			h.Replicas = int(f.Int())
		case f.Number == partitionsField:
			h.Partitions = int(f.Int())
		case i < len(single):
			*single[i] = f.Text()
		case i < len(single)+len(repeated):
			values := repeated[i-len(single)]
			*values = append(*values, f.Text())
		}
		return nil
	})
	if err != nil {
		return Header{}, nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return h, body[headerSize:], nil
}
