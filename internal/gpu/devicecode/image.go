package devicecode

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/xlacall/xlacall/internal/status"
)

const fatbinMagic = "\x50\xed\x55\xba"

// checkImage refuses what the driver would read past the end of, since the driver is told no size.
func checkImage(image []byte) error {
	size := uint64(len(image))
	switch {
	case size == 0:
		return status.Invalidf("the image is empty")
	case bytes.HasPrefix(image, []byte(elf.ELFMAG)):
		file, err := elf.NewFile(bytes.NewReader(image))
		if err != nil {
			return status.Invalidf("the cubin is cut short or damaged: %w", err)
		}
		if file.Machine != elf.EM_CUDA {
			return status.Invalidf("the image is not a cubin: it is code for %v", file.Machine)
		}
	case bytes.HasPrefix(image, []byte(fatbinMagic)):
		if size < 16 || binary.LittleEndian.Uint64(image[8:]) > size-min(size, uint64(binary.LittleEndian.Uint16(image[6:]))) {
			return status.Invalidf("the fatbin is cut short")
		}
	case !bytes.Contains(image, []byte(".version")):
		return status.Invalidf("the image is not a cubin, a fatbin, or PTX in UTF-8 with its .version line")
	}
	return nil
}
