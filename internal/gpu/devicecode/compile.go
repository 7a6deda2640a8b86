package devicecode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/locate"
	"github.com/xlacall/xlacall/internal/status"
)

// byteOrderMark starts a text that some editors have saved.
const byteOrderMark = "\uFEFF"

// compiler is NVRTC with the options that its place implies.
type compiler struct {
	*cuda.Compiler
	options []string
}

var opened struct {
	sync.Mutex
	compiler *compiler
}

// openCompiler keeps only a success, so that a server need not restart after NVRTC is installed.
func openCompiler() (*compiler, error) {
	opened.Lock()
	defer opened.Unlock()
	var err error
	if opened.compiler == nil {
		opened.compiler, err = findCompiler()
	}
	return opened.compiler, err
}

func findCompiler() (*compiler, error) {
	newest := math.MaxInt
	if version, err := cuda.Version(); err == nil {
		newest = version / 1000 // A driver does not load what a later major release has compiled.
	}
	var tried []string
	for _, place := range locate.NVRTCPlaces(newest) {
		nvrtc, err := openPlace(place)
		if err != nil {
			tried = append(tried, err.Error())
			continue
		}
		// Line numbers cost a kernel no time, and NVIDIA's profiler and sanitizer show them.
		c := &compiler{nvrtc, []string{"--generate-line-info"}}
		for _, folder := range place.IncludeFolders() {
			c.options = append(c.options, "--include-path="+folder)
		}
		return c, nil
	}
	remedy := "run: xlacall install cuda\nor, for JAX: pip install nvidia-cuda-nvrtc"
	if os.Getenv(locate.NVRTCVariable) != "" {
		remedy = fmt.Sprintf("correct or unset %s, which names that file", locate.NVRTCVariable)
	} else if newest == 12 {
		remedy = "run: pip install nvidia-cuda-nvrtc-cu12"
	}
	return nil, status.Errorf(status.FailedPrecondition, "NVRTC, NVIDIA's compiler for CUDA C, was not found; tried:\n\t%s\nto get it, %s",
		strings.Join(tried, "\n\t"), remedy)
}

func openPlace(place locate.NVRTC) (*cuda.Compiler, error) {
	if place.IsPath() {
		if err := locate.CheckLibrary(place.Library); errors.Is(err, fs.ErrNotExist) {
			return nil, errors.New(place.Library)
		} else if err != nil {
			return nil, err
		}
	}
	return cuda.OpenCompiler(place.Library, place.Builtins())
}

// Source is CUDA C, with the name by which messages call it and further options for NVRTC.
type Source struct {
	Name, Text string
	Options    []string
}

// Compile returns a cubin for an architecture such as "sm_80", or PTX for one such as "compute_80".
func (s Source) Compile(architecture string) ([]byte, error) {
	c, err := openCompiler()
	if err != nil {
		return nil, err
	}
	options := slices.Concat(c.options, []string{"--gpu-architecture=" + architecture}, s.Options)
	var image []byte
	// The stack of one of XLA's threads may be too small for a compiler, and another goroutine gets a thread of Go's.
	var compiling sync.WaitGroup
	compiling.Go(func() {
		image, err = c.Compile(cmp.Or(s.Name, "module.cu"), strings.TrimPrefix(s.Text, byteOrderMark), options)
	})
	compiling.Wait()
	return image, err
}

// architectureFor chooses among those that a compiler supports. A device that is newer than the compiler
// gets PTX, which the driver compiles further.
func architectureFor(capability int, supported []int) (string, error) {
	older, exact := slices.BinarySearch(supported, capability)
	switch {
	case exact:
		return fmt.Sprintf("sm_%d", capability), nil
	case older > 0:
		return fmt.Sprintf("compute_%d", supported[older-1]), nil
	}
	return "", status.Errorf(status.Unimplemented, "the GPU has compute capability %d.%d, and this NVRTC needs %d.%d or more",
		capability/10, capability%10, supported[0]/10, supported[0]%10)
}
