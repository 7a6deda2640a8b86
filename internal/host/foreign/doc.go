// Package foreign gives handlers under a host other than package pjrt, such as JAX, what an execute context gives
// them under pjrt: user data and cancellation.
//
// Such a host can attach nothing to an execution. So a value stays in a table here, and its handle travels through
// the program as an operand that the handler never sees. A token that orders calls is hidden in the same way,
// and so is a result that reports the call's error, so that all devices of a program can fail together.
package foreign
