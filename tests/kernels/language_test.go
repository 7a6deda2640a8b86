package kernels

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The program compares the two forms of what the random functions do not reach.
func TestCornersOfTheLanguage(t *testing.T) {
	m := newModule(t, nil)
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/language")))
	m.generate(".")
	assert.Equal(t, "all agree\n", m.run(nil, "go", "run", "."), "the C compiler must not warn either")
}
