package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

const (
	// The longest prompt and the longest continuation together fill the exported cache.
	maxPromptTokens, maxNewTokens = 128, 128
	endOfText                     = 50256
	// window is how many tokens a suggestion looks back.
	window = 16

	// stepsPerCall is how many tokens a request adds before it lets another have its device.
	stepsPerCall = 8
)

// suggest returns the token that follows the text. The model joins concurrent calls, and each keeps its own sampler.
func suggest(ctx context.Context, m *model.Model, text []int32, s *sampler) (int32, error) {
	text = text[max(len(text)-window, 0):]
	texts, err := pjrt.ArrayOf(text, 1, len(text))
	if err != nil {
		return 0, err
	}
	results, err := m.Call(ctx, "suggest", model.Inputs{"texts": texts.HostArray}, samplerType.With(s))
	if err != nil {
		return 0, err
	}
	token, err := model.Result[int32](results, "token")
	if err != nil {
		return 0, err
	}
	return token.At(0), nil
}

// read returns a new session that has read the prompt.
func read(ctx context.Context, m *model.Model, prompt []int32) (*model.Session, error) {
	tokens, err := pjrt.ArrayOf(prompt, len(prompt))
	if err != nil {
		return nil, err
	}
	session, err := m.NewSession(nil)
	if err != nil {
		return nil, err
	}
	if _, err := session.Call(ctx, "prefill", model.Inputs{"prompt": tokens.HostArray}); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return session, nil
}

// resume returns the session that was saved at path, perhaps by an earlier process.
func resume(ctx context.Context, m *model.Model, path string) (*model.Session, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return m.RestoreSession(ctx, file)
}

// generate adds up to count tokens to the session's text, and calls emit with each. The stream has room for them all, so
// an emit that stalls holds no device. When ctx ends or emit fails, the model's loop stops at its next call of Go.
func generate(ctx context.Context, session *model.Session, count int, s *sampler, emit func(token int32) error) error {
	stream := callback.Stream(ctx, count, func(ctx context.Context, send callback.Func) error {
		return decode(ctx, session, count, samplerType.With(s), callback.Named("token", send))
	})
	for operands, err := range stream {
		if err != nil {
			return err
		}
		token, err := pjrt.ArrayAs[int32](operands[0])
		if err == nil && token.At() != endOfText {
			err = emit(token.At())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func decode(ctx context.Context, session *model.Session, count int, opts ...pjrt.RunOption) error {
	for count > 0 {
		steps := pjrt.Scalar(int32(min(count, stepsPerCall)))
		results, err := session.Call(ctx, "decode", model.Inputs{"steps": steps.HostArray}, opts...)
		if errors.Is(err, model.ErrQueueFull) {
			time.Sleep(10 * time.Millisecond) // An answer that has begun is not given up, and its state is intact.
			continue
		} else if err != nil {
			return err
		}
		if ended, err := model.Result[bool](results, "ended"); err != nil || ended.At() {
			return err
		}
		count -= stepsPerCall
	}
	return nil
}
