package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"

	"github.com/tiktoken-go/tokenizer/codec"
)

const maxRequestBytes, maxTopK, maxAnswers = 1 << 13, 1000, 4

// gpt2Tokens is the tokenizer of GPT-2, which distilgpt2 shares.
var gpt2Tokens = codec.NewR50kBase()

var sessionName = regexp.MustCompile(`^\w{0,64}$`)

type request struct {
	Prompt      string  `json:"prompt"`
	MaxTokens   int     `json:"max_tokens"`
	Temperature float64 `json:"temperature"`
	TopK        int     `json:"top_k"`
	Seed        uint64  `json:"seed"`
	// Answers is how many continuations to give.
	Answers int `json:"answers"`
	// Save keeps the last of them under a name. Resume goes on from such a one, in place of a prompt.
	Save   string `json:"save"`
	Resume string `json:"resume"`

	tokens []int32
}

// readRequest returns a checked request, with the tokens of its prompt.
func readRequest(body io.Reader) (r request, err error) {
	r = request{MaxTokens: 32, TopK: 40, Seed: rand.Uint64(), Answers: 1}
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return r, err
	}
	ids, _, err := gpt2Tokens.Encode(r.Prompt)
	for _, id := range ids {
		r.tokens = append(r.tokens, int32(id))
	}
	switch {
	case r.MaxTokens < 1 || r.MaxTokens > maxNewTokens || r.TopK < 1 || r.TopK > maxTopK || r.Temperature < 0:
		err = fmt.Errorf("max_tokens must be from 1 to %d, top_k from 1 to %d, and temperature at least 0", maxNewTokens, maxTopK)
	case r.Answers < 1 || r.Answers > maxAnswers:
		err = fmt.Errorf("answers must be from 1 to %d", maxAnswers)
	case !sessionName.MatchString(r.Save) || !sessionName.MatchString(r.Resume):
		err = fmt.Errorf("the name of a session must match %s", sessionName)
	case err == nil && ((len(ids) == 0) == (r.Resume == "") || len(ids) > maxPromptTokens):
		err = fmt.Errorf("the prompt has %d tokens, and must have from 1 to %d, or none with resume", len(ids), maxPromptTokens)
	}
	return r, err
}

func (r request) sampler() *sampler {
	return &sampler{r.Temperature, r.TopK, rand.New(rand.NewPCG(r.Seed, 0))}
}
