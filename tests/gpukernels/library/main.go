// Command library exports the handlers of package gpukernels to JAX.
package main

import (
	"github.com/xlacall/xlacall/tests/gpukernels"
	_ "github.com/xlacall/xlacall/tests/mockcuda" // It tells the mock when a handler executes.
	"github.com/xlacall/xlacall/xlaffi/export"
)

func init() { export.Handlers(gpukernels.Handlers()...) }

func main() {}
