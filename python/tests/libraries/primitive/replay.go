package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/pjrt/npy"
	"github.com/xlacall/xlacall/xlaffi"
)

// main runs the program that was exported to a folder on its samples, and prints the journal.
func main() {
	ctx, dir := context.Background(), os.Args[1]
	client := must(pjrt.NewClient("cpu"))
	if err := xlaffi.Register(client, stepHandler, successorHandler); err != nil {
		log.Fatal(err)
	}
	m := must(model.Load(ctx, client, dir))
	inputs := model.Inputs{}
	for i, input := range must(m.Describe("main")).Inputs {
		inputs[input.Name] = must(npy.Load(filepath.Join(dir, fmt.Sprintf("in%d.npy", i))))[0].Array
	}
	must(m.Call(ctx, "main", inputs))
	fmt.Println(journal.entries)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
