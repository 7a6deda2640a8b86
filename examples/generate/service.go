package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/xlaffi"
)

// separator stands between the answers to one prompt.
const separator = "\n---\n"

type service struct {
	http.ServeMux
	model *model.Model
	load  func(context.Context) (*model.Model, error)
	// sessions is the folder of saved sessions, or empty.
	sessions string
}

func newService(ctx context.Context, client *pjrt.Client, dir, sessions string, opts ...model.Option) (_ *service, err error) {
	if err := xlaffi.Register(client, append(callback.Handlers(), sample)...); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	opts = append(opts, model.Observe(newObserver(registry)))
	s := &service{sessions: sessions, load: func(ctx context.Context) (*model.Model, error) { return model.Load(ctx, client, dir, opts...) }}
	s.Handle("POST /generate", endpoint(s.generate))
	s.Handle("POST /suggest", endpoint(s.suggest))
	s.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	s.model, err = s.load(ctx)
	return s, err
}

// reload serves what the folder holds now. It returns once the generations that began on the old model have ended.
func (s *service) reload(ctx context.Context) error {
	other, err := s.load(ctx)
	if err != nil {
		return err
	}
	defer other.Close()
	if err := s.model.Swap(other); err != nil {
		return err
	}
	return other.Drain(ctx) // After the swap, other has the old model.
}

func (s *service) suggest(ctx context.Context, r request, w *answer) error {
	if r.Resume != "" {
		return pjrt.Errorf(pjrt.InvalidArgument, "a suggestion needs a prompt")
	}
	token, err := suggest(ctx, s.model, r.tokens, r.sampler())
	if err != nil || token == endOfText {
		return err
	}
	return w.sendToken(token)
}

// generate streams the continuations of a prompt, which is read only once.
func (s *service) generate(ctx context.Context, r request, w *answer) error {
	session, err := s.open(ctx, r)
	if err != nil {
		return err
	}
	defer session.Close()
	chooser := r.sampler()
	for range r.Answers - 1 {
		fork, err := session.Fork(ctx)
		if err != nil {
			return err
		}
		if err := errors.Join(generate(ctx, fork, r.MaxTokens, chooser, w.sendToken), fork.Close(), w.send(separator)); err != nil {
			return err
		}
	}
	if err := generate(ctx, session, r.MaxTokens, chooser, w.sendToken); err != nil || r.Save == "" {
		return err
	}
	return session.SaveFile(ctx, filepath.Join(s.sessions, r.Save))
}

func (s *service) open(ctx context.Context, r request) (*model.Session, error) {
	switch {
	case s.sessions == "" && r.Save+r.Resume != "":
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "save and resume need a service that was started with -sessions")
	case r.Resume != "":
		return resume(ctx, s.model, filepath.Join(s.sessions, r.Resume))
	}
	return read(ctx, s.model, r.tokens)
}

// endpoint answers a checked request with plain text. Its context ends when the client disconnects.
type endpoint func(context.Context, request, *answer) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, httpRequest *http.Request) {
	r, err := readRequest(http.MaxBytesReader(w, httpRequest.Body, maxRequestBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	ctx, a := httpRequest.Context(), &answer{w: w}
	switch err := e(ctx, r, a); {
	case err == nil || ctx.Err() != nil:
	case a.begun:
		log.Print(err)
		panic(http.ErrAbortHandler) // The status has gone out, so only a broken connection tells the client.
	case errors.Is(err, model.ErrQueueFull):
		http.Error(w, "too many requests are waiting", http.StatusServiceUnavailable)
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "there is no such session", http.StatusNotFound)
	case pjrt.CodeOf(err) == pjrt.InvalidArgument, pjrt.CodeOf(err) == pjrt.FailedPrecondition:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		log.Print(err)
		http.Error(w, "internal error", http.StatusInternalServerError)
	}
}

// answer sends each piece of text at once.
type answer struct {
	w     http.ResponseWriter
	begun bool
}

func (a *answer) sendToken(token int32) error {
	text, err := gpt2Tokens.Decode([]uint{uint(token)})
	if err != nil {
		return err
	}
	return a.send(text)
}

func (a *answer) send(text string) error {
	a.begun = true
	if _, err := io.WriteString(a.w, text); err != nil {
		return err
	}
	return http.NewResponseController(a.w).Flush()
}
