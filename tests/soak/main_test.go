package soak

import (
	"flag"
	"os"
	"runtime/debug"
	"testing"
	"time"
)

var full = flag.Bool("full", false, "run at full length, and check that memory is flat")

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "8", "rapid.steps": "100", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	flag.Parse()
	if timeout := flag.Lookup("test.timeout").Value.(flag.Getter).Get().(time.Duration); timeout > 0 {
		patience = timeout / 2
	}
	os.Exit(m.Run())
}

func sized(quick, long int) int {
	if *full {
		return long
	}
	return quick
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// patience is how long one step may take: half of go test's own -timeout, which a slow machine can raise.
var patience = time.Hour

// watchdog ends the process with all stacks if it is neither reset nor stopped in time.
func watchdog(work string) *time.Timer {
	return time.AfterFunc(patience, func() {
		debug.SetTraceback("all")
		panic(work + " hangs")
	})
}
