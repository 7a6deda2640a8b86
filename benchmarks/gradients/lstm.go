package gradients

import (
	"math"
	"slices"
)

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// lstm is the loss of GradBench's network, whose weights are diagonal, in predicting each row of the text from
// those before it. A layer has the weights of four gates and then their biases, and its state is the hidden row
// and the cell. The outer rows are the input's weight, and the output's weight and bias.
//
//xlacall:kernel (l,8,b),(3,b),(l,2,b),(c,b)->() fast grad nograd=start,text
func lstm(weights, outer, start, text []float64, l, b, c int) float64 {
	state, x := slices.Clone(start), make([]float64, b)
	var total float64
	for t := range c - 1 {
		for i := range x {
			x[i] = text[t*b+i] * outer[i]
		}
		for layer := range l {
			w, hidden, cell := weights[8*b*layer:], state[2*b*layer:], state[2*b*layer+b:]
			for i := range x {
				forget := sigmoid(x[i]*w[i] + w[4*b+i])
				in := sigmoid(hidden[i]*w[b+i] + w[5*b+i])
				out := sigmoid(x[i]*w[2*b+i] + w[6*b+i])
				change := math.Tanh(hidden[i]*w[3*b+i] + w[7*b+i])
				cell[i] = cell[i]*forget + in*change
				hidden[i] = out * math.Tanh(cell[i])
				x[i] = hidden[i]
			}
		}
		sum := 2.0
		for i := range x {
			x[i] = x[i]*outer[b+i] + outer[2*b+i]
			sum += math.Exp(x[i])
		}
		norm := math.Log(sum)
		for i := range x {
			total += text[(t+1)*b+i] * (x[i] - norm)
		}
	}
	return -total / float64((c-1)*b)
}
