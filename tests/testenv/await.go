package testenv

import (
	"testing"
	"time"
)

// Deadline returns when a test that waits should give up: a little before go test's own -timeout, so that it can still
// say what it waited for. Any shorter limit would fail on a machine that is slow enough.
func Deadline(t testing.TB) time.Time {
	if t, ok := t.(*testing.T); ok {
		if deadline, ok := t.Deadline(); ok {
			return deadline.Add(-time.Until(deadline) / 20)
		}
	}
	return time.Now().Add(24 * time.Hour)
}

// Patience returns the time until the test's [Deadline].
func Patience(t testing.TB) time.Duration { return time.Until(Deadline(t)) }

// Await returns once done reports true, and fails the test at its [Deadline].
func Await(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := Deadline(t); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("testenv: the condition did not come to hold")
		}
	}
}
