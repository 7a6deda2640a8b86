package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/xlaffi"
)

const (
	exported    = "../../build/distilgpt2"
	testDevices = 2
)

var (
	gpt2 *service
	// fromJAX has what export_gpt2.py got by always taking the likeliest token.
	fromJAX []struct {
		Prompt, Text string
		Tokens       []int32
	}
)

func TestMain(m *testing.M) {
	text, err := os.ReadFile(filepath.Join(exported, "greedy.json"))
	if err == nil {
		err = json.Unmarshal(text, &fromJAX)
	}
	if err != nil {
		log.Fatalf("%v: run make example-generate", err)
	}
	scratch, err := os.MkdirTemp("", "generate")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch) //nolint:errcheck // It is a temporary folder.
	client, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(testDevices))
	if err == nil {
		gpt2, err = newService(context.Background(), client, exported, scratch, model.Cache(scratch))
	}
	if err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// start serves until the test ends, and returns a function that posts.
func start(t *testing.T, handler http.Handler) func(body string) *http.Response {
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := serve(t.Context(), handler, 0, writer)
		writer.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() { assert.NoError(t, <-done) })
	var url string
	_, err := fmt.Fscanf(reader, "listening on %s\n", &url)
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(url, "http://127.0.0.1:"), url)
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return func(body string) *http.Response {
		response, err := client.Post(url+"/generate", "application/json", strings.NewReader(body))
		require.NoError(t, err)
		return response
	}
}

func post(w http.ResponseWriter, body string) {
	gpt2.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/generate", strings.NewReader(body)))
}

func reply(body string) string {
	recorder := httptest.NewRecorder()
	post(recorder, body)
	return recorder.Body.String()
}

func greedyRequest(i int) string {
	return fmt.Sprintf(`{"prompt": %q, "max_tokens": %d}`, fromJAX[i].Prompt, len(fromJAX[i].Tokens))
}

func TestGreedyTokensEqualJAXs(t *testing.T) {
	require.Len(t, fromJAX, 2)
	for i, want := range fromJAX {
		r, err := readRequest(strings.NewReader(greedyRequest(i)))
		require.NoError(t, err)
		session, err := read(t.Context(), gpt2.model, r.tokens)
		require.NoError(t, err)
		var got []int32
		require.NoError(t, generate(t.Context(), session, r.MaxTokens, new(sampler), func(token int32) error {
			got = append(got, token)
			return nil
		}))
		require.NoError(t, session.Close())
		assert.Equal(t, want.Tokens, got)
	}

	response := start(t, gpt2)(greedyRequest(0))
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	assert.Equal(t, fromJAX[0].Text, string(text))
	t.Logf("%s…%s", fromJAX[0].Prompt, text)
}

func TestEachRequestHasItsOwnSettingsAndRandomSource(t *testing.T) {
	settings := []string{`"seed": 1`, `"seed": 2`, `"seed": 1`, `"top_k": 1`}
	texts := make([]string, len(settings))
	var group sync.WaitGroup
	for i, setting := range settings {
		group.Go(func() {
			texts[i] = reply(strings.Replace(greedyRequest(0), "{", `{"temperature": 1, `+setting+",", 1))
		})
	}
	group.Wait()
	assert.Equal(t, texts[0], texts[2])
	assert.NotEqual(t, texts[0], texts[1])
	assert.Equal(t, fromJAX[0].Text, texts[3])
}

func TestTheEndOfTheContextStopsTheLoopAtOnce(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	session, err := read(ctx, gpt2.model, []int32{464})
	require.NoError(t, err)
	defer session.Close()
	emitted := 0
	err = decode(ctx, session, maxNewTokens, samplerType.With(new(sampler)), callback.Named("token", func(xlaffi.Call, callback.Params) error {
		if emitted++; emitted == 3 {
			cancel()
		}
		return nil
	}))
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 3, emitted)
}

func TestAnswersAreForkedSavedAndResumed(t *testing.T) {
	half := len(fromJAX[0].Tokens) / 2
	answers := strings.Split(reply(fmt.Sprintf(`{"prompt": %q, "max_tokens": %d, "answers": 2, "save": "story"}`, fromJAX[0].Prompt, half)), separator)
	require.Len(t, answers, 2)
	assert.Equal(t, answers[0], answers[1])
	assert.Equal(t, fromJAX[0].Text, answers[1]+reply(fmt.Sprintf(`{"resume": "story", "max_tokens": %d}`, half)))
	assert.Equal(t, "there is no such session\n", reply(`{"resume": "other"}`))
}

func TestSuggestionsShareRunsAndShowInTheMetrics(t *testing.T) {
	suggestion := func(settings string) string {
		recorder := httptest.NewRecorder()
		body := fmt.Sprintf(`{"prompt": %q, %s}`, fromJAX[0].Prompt, settings)
		gpt2.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/suggest", strings.NewReader(body)))
		return recorder.Body.String()
	}
	likeliest, err := gpt2Tokens.Decode([]uint{uint(fromJAX[0].Tokens[0])})
	require.NoError(t, err)
	settings := []string{`"temperature": 0`, `"temperature": 5, "seed": 1`}
	want := []string{likeliest, suggestion(settings[1])}
	require.NotEqual(t, want[0], want[1])
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() { assert.Equal(t, want[i%2], suggestion(settings[i%2])) })
	}
	group.Wait()

	recorder := httptest.NewRecorder()
	gpt2.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{
		`model_calls_total{code="OK",entry="suggest"} 9`, `model_batch_calls_sum{entry="suggest"} 9`, "model_waiting_calls 0",
		`model_handler_seconds_count{handler="sample"}`, `model_run_seconds_count{entry="suggest"}`,
	} {
		assert.Contains(t, recorder.Body.String(), line)
	}
}

func TestAReloadLetsAGenerationFinish(t *testing.T) {
	old, err := read(t.Context(), gpt2.model, []int32{464})
	require.NoError(t, err)
	next, err := gpt2.load(t.Context())
	require.NoError(t, err)
	defer func(load func(context.Context) (*model.Model, error)) { gpt2.load = load }(gpt2.load)
	gpt2.load = func(context.Context) (*model.Model, error) { return next, nil }
	reloaded := make(chan error, 1)
	go func() { reloaded <- gpt2.reload(t.Context()) }()
	// Once next has the old model and is draining, it refuses to swap with itself.
	for next.Swap(next) == nil {
		runtime.Gosched()
	}
	assert.Equal(t, fromJAX[0].Text, reply(greedyRequest(0)))
	assert.NoError(t, generate(t.Context(), old, 2, new(sampler), func(int32) error { return nil }))
	assert.Empty(t, reloaded)
	require.NoError(t, old.Close())
	assert.NoError(t, <-reloaded)
}

// gatedWriter calls before ahead of each write, which is one token.
type gatedWriter struct {
	http.ResponseWriter
	before func()
}

func (w gatedWriter) Write(text []byte) (int, error) {
	w.before()
	return w.ResponseWriter.Write(text)
}

func (w gatedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestAClientThatDisconnectsStopsItsGeneration(t *testing.T) {
	generated := make(chan int, 1)
	response := start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tokens := 0
		defer func() { generated <- tokens }()
		gpt2.ServeHTTP(gatedWriter{w, func() { tokens++ }}, r)
	}))(`{"prompt": "one two one two one two", "max_tokens": 128}`)
	require.NoError(t, response.Body.Close())
	assert.Less(t, <-generated, maxNewTokens)
}

func TestClientsThatStallDelayNoOther(t *testing.T) {
	var stalled, finished sync.WaitGroup
	resume := make(chan struct{})
	for range testDevices + 1 {
		stalled.Add(1)
		finished.Go(func() {
			recorder := httptest.NewRecorder()
			post(gatedWriter{recorder, sync.OnceFunc(func() {
				stalled.Done()
				<-resume
			})}, greedyRequest(0))
			assert.Equal(t, fromJAX[0].Text, recorder.Body.String())
		})
	}
	stalled.Wait()
	assert.Equal(t, fromJAX[1].Text, reply(greedyRequest(1)))
	close(resume)
	finished.Wait()
}

func TestBadRequests(t *testing.T) {
	for body, want := range map[string]string{
		`{}`:                                              "the prompt has 0 tokens",
		`{"prompt": "a", "max_tokens": 129}`:              "max_tokens must be from 1 to 128",
		`{"prompt": "a", "save": "../a"}`:                 "the name of a session",
		`{"prompt": "a", "resume": "b"}`:                  "or none with resume",
		`{"prompt": "a", "temprature": 1}`:                `unknown field "temprature"`,
		`{"prompt": "` + strings.Repeat(" a", 129) + `"}`: "the prompt has 129 tokens",
	} {
		recorder := httptest.NewRecorder()
		post(recorder, body)
		assert.Equal(t, http.StatusBadRequest, recorder.Code)
		assert.Contains(t, recorder.Body.String(), want)
	}
}

func TestTheSamplerDrawsFromTheSoftmaxOfTheLikeliest(t *testing.T) {
	const draws = 20000
	s := sampler{temperature: 2, topK: 2, random: rand.New(rand.NewPCG(1, 0))}
	counts := make([]float64, 4)
	for range draws {
		counts[s.pick([]float32{-1, 0, -0.5, float32(2 * math.Log(3))})] += 1.0 / draws
	}
	assert.InDeltaSlice(t, []float64{0, 0.25, 0, 0.75}, counts, 0.01)
}
