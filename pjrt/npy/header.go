package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/pjrt/dtype"
)

// The format is handled here and not by npyio, which as of v0.14.0 refuses version 3, panics on a
// damaged header, allocates whatever a header claims, and brings gonum and an unpickler with it.

const (
	magic           = "\x93NUMPY"
	zipMagic        = "PK"
	maxHeaderSize   = 1 << 20
	headerAlignment = 64
)

var typeCodes = map[dtype.Type]string{
	dtype.Pred: "b1",
	dtype.S8:   "i1", dtype.S16: "i2", dtype.S32: "i4", dtype.S64: "i8",
	dtype.U8: "u1", dtype.U16: "u2", dtype.U32: "u4", dtype.U64: "u8",
	dtype.F16: "f2", dtype.F32: "f4", dtype.F64: "f8",
	dtype.C64: "c8", dtype.C128: "c16",
}

// nativeOrder is how a type code marks this machine's byte order.
var nativeOrder = string("><"[binary.NativeEndian.Uint16([]byte{1, 0})&1])

// Supports reports whether NumPy has the element type. Any other is written as untyped bytes, and read
// with [RawAs].
func Supports(elem dtype.Type) bool { return typeCodes[elem] != "" }

// readHeader consumes exactly the header. It returns a bare io.EOF if r is empty.
func readHeader(r io.Reader) (dictionary, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch got := string(start[:n]); {
	case n == 0:
		return dictionary{}, err
	case strings.HasPrefix(got, zipMagic):
		return dictionary{}, errors.New("this is an .npz archive, not a single array: use Load or ReadArchive")
	case got[0] == 0x80:
		return dictionary{}, errors.New("this is a Python pickle, not an array: save it with numpy.save")
	case !strings.HasPrefix(magic, got[:min(n, len(magic))]):
		return dictionary{}, fmt.Errorf("this is not an .npy file: it starts with %q; save the array with numpy.save", got)
	case err != nil:
		return dictionary{}, headerError(err)
	}

	var length [4]byte
	switch major, minor := start[6], start[7]; {
	case major == 1 && minor == 0:
		_, err = io.ReadFull(r, length[:2])
	case (major == 2 || major == 3) && minor == 0:
		_, err = io.ReadFull(r, length[:])
	default:
		return dictionary{}, fmt.Errorf("%w: format version %d.%d; the known ones are 1.0, 2.0 and 3.0", errors.ErrUnsupported, major, minor)
	}
	if err != nil {
		return dictionary{}, headerError(err)
	}
	size := binary.LittleEndian.Uint32(length[:])
	if size > maxHeaderSize {
		return dictionary{}, fmt.Errorf("%w: the header claims to be %d bytes long, and the limit is %d", ErrTooLarge, size, maxHeaderSize)
	}
	text := make([]byte, size)
	if _, err := io.ReadFull(r, text); err != nil {
		return dictionary{}, headerError(err)
	}
	return parseDictionary(string(text))
}

func headerError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the header is cut short: %w", io.ErrUnexpectedEOF)
	}
	return err
}

// elementType reads a descr such as "<f4". An untyped one is taken as the first of raw that fits.
func elementType(descr string, raw []dtype.Type) (elem dtype.Type, swapped bool, err error) {
	code := descr
	if descr != "" && strings.Contains("<>|=", descr[:1]) {
		code = descr[1:]
		swapped = strings.Contains("<>", descr[:1]) && descr[:1] != nativeOrder
	}
	for elem, known := range typeCodes {
		if code == known {
			return elem, swapped, nil
		}
	}
	fits := func(t dtype.Type) bool { return t.Size() > 0 && code == "V"+strconv.Itoa(t.Size()) }
	var cause string
	switch kind := code[:min(1, len(code))]; {
	case code == "f1": // ml_dtypes gives this one type a code of its own.
		return dtype.F8E5M2, false, nil
	case slices.ContainsFunc(raw, fits):
		return raw[slices.IndexFunc(raw, fits)], swapped, nil
	case kind == "O":
		cause = "pickled Python objects, which are never loaded: save it with a numeric dtype, and a dict of arrays with numpy.savez"
	case kind == "V":
		cause = "untyped bytes, which is how NumPy saves bfloat16 and its like: save it with astype(numpy.float32), or name the type with RawAs"
	case kind == "S" || kind == "U":
		cause = "strings, which XLA lacks: save numbers"
	case kind == "M" || kind == "m":
		cause = "times, which XLA lacks: save it with astype(numpy.int64)"
	default:
		cause = "a type that XLA lacks: convert it with astype, to float64 for example"
	}
	return dtype.Invalid, false, fmt.Errorf("%w: the array (dtype %.20q) holds %s", errors.ErrUnsupported, descr, cause)
}

// formatHeader returns the version 1.0 header of a row-major array.
func formatHeader(descr string, dims []int) []byte {
	shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(dims), "[]"), " ", ", ")
	if len(dims) == 1 {
		shape += ","
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr, shape)
	header := []byte(magic + "\x01\x00")
	used := len(header) + 2 + len(text) + 1
	text += strings.Repeat(" ", -used&(headerAlignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16(header, uint16(len(text))), text...)
}
