//go:build !go1.28

package execution

// CI runs this package's tests on Go 1.26 and 1.27. Raise the version above only once they pass on it.
const (
	canStopGoexit = true
	// unwindingOffset is that of the field _panic in runtime.g.
	unwindingOffset = 32 //nolint:unused // The assembly uses it.
)
