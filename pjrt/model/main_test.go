package model_test

import (
	"os"
	"testing"
)

// sharedCache spares the tests that load the same model its compilation.
var sharedCache string

func TestMain(m *testing.M) {
	sharedCache = must(os.MkdirTemp("", "executables"))
	defer os.RemoveAll(sharedCache) //nolint:errcheck // It is a temporary folder.
	m.Run()
}
