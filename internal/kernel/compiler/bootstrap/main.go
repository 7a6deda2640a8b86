// Command bootstrap generates the kernels of the folders that it is given. The xlacall command links generated
// code, so it cannot be built while that code is out of step with the run time.
package main

import (
	"context"
	"log"
	"os"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
)

func main() {
	log.SetFlags(0)
	for _, dir := range os.Args[1:] {
		out, err := compiler.Generate(context.Background(), dir)
		if err == nil {
			err = out.Write(dir)
		}
		if err != nil {
			log.Fatalf("%s: %v", dir, err)
		}
	}
}
