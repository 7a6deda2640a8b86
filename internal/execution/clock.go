package execution

import "time"

var epoch = time.Now()

// Elapsed returns the time since the program started. It reads one clock, where time.Now reads two.
func Elapsed() time.Duration { return time.Since(epoch) }
