// Command generate serves distilgpt2 over HTTP on loopback, with no Python. The model calls a Go handler to choose each
// token, with the request's own settings as user data, and a callback streams the tokens to the client.
//
// "make example-generate" downloads and exports the model, and tests this program. Then, in this folder:
//
//	go run . -sessions /tmp/stories ../../build/distilgpt2
//	curl -N -d '{"prompt": "Once upon a time", "temperature": 0.8, "answers": 2, "save": "story"}' 127.0.0.1:8080/generate
//	curl -N -d '{"resume": "story"}' 127.0.0.1:8080/generate
//	curl -d '{"prompt": "Once upon a"}' 127.0.0.1:8080/suggest
//	curl 127.0.0.1:8080/metrics
//
// Concurrent suggestions share a run. SIGHUP loads the folder again, and fails no request.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

// grace is how long the requests under way get to finish, once the service is told to stop.
const grace = 10 * time.Second

var (
	port     = flag.Int("port", 8080, "the port on 127.0.0.1; 0 picks a free one")
	devices  = flag.Int("devices", 4, "how many programs run at once")
	queue    = flag.Int("queue", 64, "how many calls may wait before requests are refused")
	cache    = flag.String("cache", "", "a `folder` for compiled programs, which makes the next start quicker")
	sessions = flag.String("sessions", "", "a `folder` for saved sessions")
)

func main() {
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: generate [OPTIONS] DIRECTORY")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	client, err := pjrt.NewClient("cpu", pjrt.CPUDeviceCount(*devices))
	if err != nil {
		return err
	}
	defer client.Close()
	opts := []model.Option{model.MaxWaiting(*queue)}
	if *cache != "" {
		opts = append(opts, model.Cache(*cache))
	}
	if *sessions != "" {
		if err := os.MkdirAll(*sessions, 0o700); err != nil {
			return err
		}
	}
	s, err := newService(ctx, client, dir, *sessions, opts...)
	if err != nil {
		return err
	}
	defer s.model.Close()
	reloadOnHangup(ctx, s)
	return serve(ctx, s, *port, os.Stdout)
}

func reloadOnHangup(ctx context.Context, s *service) {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			if err := s.reload(ctx); err != nil {
				log.Print("reload: ", err)
			}
		}
	}()
}

// serve runs until ctx ends.
func serve(ctx context.Context, handler http.Handler, port int, out io.Writer) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "listening on http://%s\n", listener.Addr())
	// The write timeout keeps a client that never reads from holding its session, and so an old model, for ever.
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 5 * time.Minute}
	stopped := make(chan error, 1)
	context.AfterFunc(ctx, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		stopped <- errors.Join(server.Shutdown(ctx), server.Close())
	})
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return <-stopped
}
