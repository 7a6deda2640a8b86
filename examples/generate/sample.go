package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/xlacall/xlacall/xlaffi"
)

// sampler is the user data of one request.
type sampler struct {
	// temperature 0 always picks the likeliest token.
	temperature float64
	topK        int
	random      *rand.Rand
}

var samplerType = xlaffi.NewType[*sampler]("generate.Sampler")

type sampleParams struct {
	Logits xlaffi.Arg[float32]  `xla:"rank=2"`
	Tokens xlaffi.Result[int32] `xla:"rank=1"`
}

// sample chooses a token for each row of logits. The rows may belong to different requests.
var sample = xlaffi.Define("sample", func(c xlaffi.Call, p sampleParams) error {
	return c.EachRow(p.Logits.Dim(0), func(c xlaffi.Call, row int) error {
		s, err := samplerType.Require(c)
		if err != nil {
			return err
		}
		width := p.Logits.Dim(1)
		p.Tokens.Data()[row] = int32(s.pick(p.Logits.Data()[row*width:][:width]))
		return nil
	})
}, xlaffi.SideEffects())

// pick draws one of the topK likeliest tokens. Adding Gumbel noise and taking the largest is a draw from the softmax.
func (s *sampler) pick(logits []float32) (token int) {
	if s.temperature == 0 {
		return likeliest(logits, 1)[0]
	}
	best := math.Inf(-1)
	for _, i := range likeliest(logits, s.topK) {
		if score := float64(logits[i]) - s.temperature*math.Log(s.random.ExpFloat64()); score > best {
			token, best = i, score
		}
	}
	return token
}

// likeliest returns the tokens with the k largest logits, the largest first.
func likeliest(logits []float32, k int) (top []int) {
	for i, logit := range logits {
		if len(top) == k && logit <= logits[top[k-1]] {
			continue
		}
		at, _ := slices.BinarySearchFunc(top, logit, func(j int, logit float32) int { return cmp.Or(cmp.Compare(logit, logits[j]), -1) })
		top = slices.Insert(top, at, i)
		top = top[:min(len(top), k)]
	}
	return top
}
