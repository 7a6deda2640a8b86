package program

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/internal/program/hlo"
)

const formats = "a program is StableHLO text, StableHLO bytecode, what jax.export's serialize() returns, or a serialized HloModuleProto"

// otherFiles are the files most likely to be passed in a program's place.
var otherFiles = []struct{ magic, what string }{
	{"\x93NUMPY", "a NumPy array"},
	{"PK\x03\x04", "a zip archive, such as an .npz file"},
	{"\x1f\x8b", "compressed with gzip; unpack it first"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"},
	{"\x7fELF", "an executable or a shared library"},
	{"\x80\x04\x95", "a Python pickle"},
	{"\x80\x05\x95", "a Python pickle"},
}

var (
	hloText = regexp.MustCompile(`\A(?:\s|//.*|/\*(?s:.*?)\*/)*HloModule\s`)
	// The byte between ML and R does not survive decoding as text, or printing from Python.
	mangledBytecode = regexp.MustCompile(`\A(?:b['"])?ML(?:[^\x00-\x7f]{1,3}|\?|\\xef)R`)
	programPath     = regexp.MustCompile(`\A[^\n{}]+\.(?:mlir|mlirbc|stablehlo|txt|pb)\s*\z`)
)

// identify finds the format of data. For an HLO proto it also returns the module.
func identify(data []byte, stop *interrupt) (*Program, *hlo.Module, error) {
	switch {
	case bytes.HasPrefix(data, []byte(bytecodeMagic)):
		return &Program{Format: Bytecode, Code: data}, nil, nil
	case envelope.Is(data):
		return nil, nil, errors.New("this is a serialized executable, not a program: load it with Client.Deserialize")
	}
	for _, other := range otherFiles {
		if bytes.HasPrefix(data, []byte(other.magic)) {
			return nil, nil, fmt.Errorf("this is %s: %s", other.what, formats)
		}
	}
	if module, err := hlo.Read(data); err == nil {
		return &Program{Format: HLOProto, Code: data}, module, nil
	}
	if inner, err := hlo.Unwrap(data); err == nil {
		if module, err := hlo.Read(inner); err == nil {
			return &Program{Format: HLOProto, Code: inner}, module, nil
		}
	}

	text, err := normalize(data)
	head := text[:min(len(text), 4096)]
	switch {
	case err != nil:
		return nil, nil, err
	case len(bytes.TrimSpace(text)) == 0:
		return nil, nil, errors.New("the program is empty")
	case mangledBytecode.Match(head):
		return nil, nil, errors.New("this is StableHLO bytecode that was damaged by being saved as text: " +
			"write the bytes to a file opened in binary mode, not through print or a shell's redirection")
	case isBinary(head):
		return nil, nil, fmt.Errorf("this is binary data of an unknown kind, or it is damaged, or text in an encoding such as UTF-32 (it starts with %q): %s; %s",
			data[:min(len(data), 8)], formats, encodings)
	}
	text, err = plainSpaces(text, stop)
	head = text[:min(len(text), 4096)]
	switch {
	case err != nil:
		return nil, nil, err
	case hloText.Match(head):
		return nil, nil, errors.New("this is HLO text, which PJRT does not read: pass StableHLO " +
			"(in JAX, lowered.as_text() with no dialect) or a serialized HloModuleProto")
	case programPath.Match(head):
		return nil, nil, fmt.Errorf("%q is the name of a file: pass the file's contents", bytes.TrimSpace(head))
	}
	return &Program{Format: Text, Code: text}, nil, nil
}

// isBinary reports whether data has control characters that no editor or terminal leaves in text.
// A stray NUL is a space to MLIR.
func isBinary(data []byte) bool {
	return bytes.Count(data, []byte{0}) > len(data)/16 ||
		bytes.ContainsFunc(data, func(r rune) bool { return r > 0 && r < '\a' || r > '\r' && r < 0x1a })
}
