// Package tables has a variable that a kernel of another package reads.
package tables

// Offsets is changed by a test.
var Offsets [2]float64
