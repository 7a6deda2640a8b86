package npy

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/xlacall/xlacall/internal/atomicfile"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Write writes the array in .npy format. A type that NumPy lacks is written as untyped bytes, as NumPy itself saves
// the types of ml_dtypes. [RawAs] reads such a file, and so does numpy.load(path).view(ml_dtypes.bfloat16).
func Write(w io.Writer, array *pjrt.HostArray) error {
	if err := encode(w, array); err != nil {
		return fmt.Errorf("npy: write: %w", err)
	}
	return nil
}

// Save writes the array to an .npy file. If it fails, the path is left as it was.
func Save(path string, array *pjrt.HostArray) error {
	if err := atomicfile.Write(path, func(w io.Writer) error { return encode(w, array) }); err != nil {
		return fmt.Errorf("npy: save %s: %w", path, err)
	}
	return nil
}

func headerOf(array *pjrt.HostArray) ([]byte, error) {
	elem := array.Type()
	switch {
	case elem == dtype.Invalid:
		return nil, errors.New("the array is nil")
	case !Supports(elem):
		return formatHeader(nativeOrder+"V"+strconv.Itoa(elem.Size()), array.Dims()), nil
	case elem.Size() == 1:
		return formatHeader("|"+typeCodes[elem], array.Dims()), nil
	}
	return formatHeader(nativeOrder+typeCodes[elem], array.Dims()), nil
}

func encode(w io.Writer, array *pjrt.HostArray) error {
	header, err := headerOf(array)
	if err == nil {
		array, err = array.RowMajor()
	}
	if err != nil {
		return err
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	_, err = w.Write(array.Bytes())
	return err
}
