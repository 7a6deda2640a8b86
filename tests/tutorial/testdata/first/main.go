package main

import (
	"context"
	"fmt"
	"log"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()
	eager := xlaffi.NewEager(client, 0)
	defer eager.Close()

	x := must(pjrt.FromSlice(client, []float32{3, 4, 0, -2}, 2, 2))
	y := must(eager.Call(ctx, unitHandler, []*pjrt.Buffer{x}, nil))[0]
	fmt.Println(must(pjrt.ToSlice[float32](ctx, y)))
}
