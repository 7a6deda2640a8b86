// Command fit trains a small network to tell three spirals apart, in Go alone. go-xla's builder writes the program, XLA
// does the matrix products, the kernels in ../layers and their derivatives do the rest, and a callback reports the loss.
// It needs Go 1.27, as go-xla does. "make example-train" tests and runs it.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"github.com/xlacall/xlacall/examples/train/layers"
	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// A point's features are its two coordinates and a 1, which gives the hidden units their biases.
const points, features, hidden, classes = 150, 3, 32, 3

func main() {
	train(firstWeights(), 1, 2001, func(step int, loss float64) {
		if step%250 == 0 {
			fmt.Printf("step %4d: loss %.3f\n", step, loss)
		}
	})
}

// train returns the weights after that many steps.
func train(weights [2][]float32, rate float32, steps int, report func(step int, loss float64)) [2][]float32 {
	ctx := context.Background()
	client := must(pjrt.NewClient("cpu"))
	defer client.Close()
	check(xlaffi.Register(client, layers.Activate, layers.CrossEntropy, layers.Descend, callback.Handler()))
	exe := must(client.Compile(ctx, buildStep(rate)))

	x, labels := spirals()
	args := []*pjrt.Buffer{
		must(pjrt.FromSlice(client, weights[0], features, hidden)), must(pjrt.FromSlice(client, weights[1], hidden, classes)),
		must(pjrt.FromSlice(client, x, points, features)), must(pjrt.FromSlice(client, labels, points)),
	}
	for step := range steps {
		loss := callback.Named("loss", func(_ xlaffi.Call, p callback.Params) error {
			losses, err := xlaffi.View[float32](p.Args[0].AnyBuffer)
			mean := 0.0
			for _, loss := range losses {
				mean += float64(loss) / points
			}
			report(step, mean)
			return err
		})
		copy(args, must(exe.Run(ctx, args, loss, pjrt.Donate(0, 1)))) // Donating closes the old weights.
	}
	return [2][]float32{must(pjrt.ToSlice[float32](ctx, args[0])), must(pjrt.ToSlice[float32](ctx, args[1]))}
}

func spirals() (x []float32, labels []int32) {
	for i := range points {
		radius, label := 0.1+float64(i)/points, i%classes
		sin, cos := math.Sincos(4*radius + 2*math.Pi*float64(label)/classes)
		x, labels = append(x, float32(radius*cos), float32(radius*sin), 1), append(labels, int32(label))
	}
	return x, labels
}

func firstWeights() (weights [2][]float32) {
	random := rand.New(rand.NewPCG(1, 2))
	for range features * hidden {
		weights[0] = append(weights[0], float32(random.NormFloat64()))
	}
	for range hidden * classes {
		weights[1] = append(weights[1], float32(random.NormFloat64()/hidden))
	}
	return weights
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
