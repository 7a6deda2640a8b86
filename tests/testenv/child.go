package testenv

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

const childVariable = "XLACALL_TEST_CHILD"

// IsChild reports whether this process was started by [ChildCommand] for the test t or for one of
// its parents.
func IsChild(t testing.TB) bool {
	name := os.Getenv(childVariable)
	return name != "" && strings.HasPrefix(t.Name()+"/", name+"/")
}

// ChildCommand returns a command that runs the test t alone in a new process, where [IsChild] is
// true. Each env entry has the form NAME=value. The process is killed when the test ends, or at its
// [Deadline].
func ChildCommand(t testing.TB, env ...string) *exec.Cmd {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatalf("testenv: find the test binary: %v", err)
	}
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	ctx, cancel := context.WithDeadline(t.Context(), Deadline(t))
	t.Cleanup(cancel)
	args := Emulated(binary, "-test.run="+strings.Join(levels, "/"))
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir = startDir
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = append(os.Environ(), childVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = time.Second
	return cmd
}

// Emulated returns the command line that runs a program of the test's own architecture, which under
// make test-arm64 is not the machine's.
func Emulated(command ...string) []string {
	return append(strings.Fields(os.Getenv("XLACALL_TEST_EMULATOR")), command...)
}

// RunChild runs [ChildCommand], fails the test if the child fails, and returns what it printed.
// Its standard output ends with the testing package's own PASS line.
//
//	if !testenv.IsChild(t) {
//		testenv.RunChild(t, "XLA_FLAGS=--bad")
//		return
//	}
func RunChild(t testing.TB, env ...string) (stdout, stderr string) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := ChildCommand(t, env...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); err != nil {
		t.Fatalf("child process: %v\n%s%s", err, &out, &errOut)
	}
	if strings.Contains(out.String()+errOut.String(), "no tests to run") {
		t.Fatalf("child process: found no test named %s", t.Name())
	}
	return out.String(), errOut.String()
}
