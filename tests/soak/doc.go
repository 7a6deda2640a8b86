// Package soak holds the tests of load, of random use and of misuse. They are quick and seeded by default;
// "make soak" runs them at full length: a million runs from 64 goroutines with faults, deadlines and worker pools
// mixed in, 1,000 cycles of compile, run and close, and random sequences of calls under the race detector. It fails if
// memory grows, anything is left over, or a thread of Go has lost the IEEE mode.
package soak
