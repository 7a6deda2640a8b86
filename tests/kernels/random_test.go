package kernels

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	seed      = flag.Uint64("seed", 1, "the seed of the random functions")
	functions = flag.Int("functions", 12, "the number of random functions")
	sanitize  = flag.Bool("sanitize", false, "build the random functions with AddressSanitizer and UBSan")
	keep      = flag.String("keep", "", "a folder in which to leave the random functions")
)

// The program in testdata/random runs each function in Go and compiled, on tame and on wild data, and compares
// every bit of the results, or the errors.
func TestRandomFunctionsGiveWhatGoGives(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the compiled code gives the bits of Go on amd64")
	}
	m := newModule(t, map[string]string{"functions.go": randomFunctions(*seed, *functions)})
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/random")))
	if *keep != "" {
		defer func() { assert.NoError(t, os.CopyFS(*keep, os.DirFS(m.dir))) }()
	}
	loops := strings.Join(m.generate(".").Report, "\n")
	vectorized, scalar := strings.Count(loops, "is vectorized"), strings.Count(loops, "is not vectorized")
	t.Logf("%d loops are vectorized, and %d are not", vectorized, scalar)
	assert.GreaterOrEqual(t, vectorized, *functions/6, "the functions must test vector code")

	var ordered []string
	for _, match := range regexp.MustCompile(`(\w+): the indices run in order`).FindAllStringSubmatch(loops, -1) {
		ordered = append(ordered, match[1])
	}

	program := filepath.Join(m.dir, "random")
	if *sanitize {
		// With -asan, Go's own allocator marks the memory around each slice.
		const flags = "-fsanitize=undefined -fsanitize=float-cast-overflow"
		m.write("sanitize.go", "package main\n\n// #cgo CFLAGS: "+flags+"\n// #cgo LDFLAGS: "+flags+"\nimport \"C\"\n")
	}
	m.run(nil, "go", "build", "-asan="+strconv.FormatBool(*sanitize), "-o", program, ".")
	for name, setting := range instructionSets {
		t.Logf("%s: %s", name, m.run([]string{setting, "UBSAN_OPTIONS=halt_on_error=1"}, program, ordered...))
	}
}
