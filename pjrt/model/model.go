package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Model is a loaded model. It is safe for concurrent use.
type Model struct {
	client   *pjrt.Client
	config   *config
	manifest *manifest.Manifest
	entries  map[string]*entry
	devices  []*device
	// queue is the client's scheduler.
	queue *execution.Queue
	// firstState has the first values that the state file gives. Any other part starts as its fill value.
	firstState map[string]*pjrt.HostArray

	// life ends at Close. Compilations run in it, so that they outlast the call that asked for them.
	life context.Context
	end  context.CancelFunc
	// compilers has a value for each compilation under way.
	compilers chan struct{}

	mu    sync.Mutex
	owned []io.Closer
}

// Load loads the model in a folder, which export_model or export wrote. A folder of the latter has one entry point,
// "main". If it has no manifest, its inputs are named in0, in1 and so on, and its results out0, out1 and so on.
//
// The weights are read into memory, so nothing that happens to the folder afterwards changes the model. On the CPU, all
// devices share that one copy. See also [MapWeights].
func Load(ctx context.Context, client *pjrt.Client, dir string, opts ...Option) (*Model, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, during("load", "", pjrt.Errorf(pjrt.NotFound, "%w", err))
	} else if !info.IsDir() {
		return nil, during("load", dir, invalidf("it is a file, and a model is a folder"))
	}
	m, err := load(ctx, client, os.DirFS(dir), opts)
	return m, during("load", dir, err)
}

// LoadFS is [Load] for a model at the root of a file system, such as an archive or embedded files. Use [fs.Sub] for one
// further down. It is done with the file system when it returns.
func LoadFS(ctx context.Context, client *pjrt.Client, folder fs.FS, opts ...Option) (*Model, error) {
	m, err := load(ctx, client, folder, opts)
	return m, during("load", "", err)
}

func load(ctx context.Context, client *pjrt.Client, folder fs.FS, opts []Option) (*Model, error) {
	if ctx == nil {
		return nil, errNilContext
	}
	if folder == nil {
		return nil, invalidf("the file system is nil")
	}
	config, err := newConfig(client, opts)
	if err != nil {
		return nil, err
	}
	described, err := manifest.Read(folder)
	if errors.Is(err, fs.ErrNotExist) {
		described, err = describeBareProgram(folder)
	} else if err == nil {
		err = described.CheckPlatform(client.Platform())
	}
	if err != nil {
		return nil, err
	}
	m := &Model{client: client, config: config, manifest: described, entries: map[string]*entry{}, compilers: make(chan struct{}, runtime.GOMAXPROCS(0))}
	m.devices, m.queue = newDevices(config.devices), seal.Open[registry.Target](client).Queue
	if _, err := m.queue.Enter(); err != nil {
		return nil, err
	}
	m.life, m.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := m.open(ctx, folder); err != nil {
		_ = m.Close() // The first error is the one to report.
		return nil, err
	}
	return m, nil
}

func (m *Model) open(ctx context.Context, folder fs.FS) (err error) {
	var programs []*program
	for i := range m.manifest.Entries {
		e, err := newEntry(m.manifest, &m.manifest.Entries[i], folder)
		if err != nil {
			return err
		}
		m.entries[e.Name], programs = e, append(programs, e.programs...)
	}
	// The programs compile while the weights are read.
	var builds []*build
	if !m.config.lazy {
		for _, p := range programs {
			builds = append(builds, m.startBuild(p))
		}
	}
	if err := m.placeWeights(ctx, folder); err != nil {
		return fmt.Errorf("weights: %w", err)
	}
	if m.firstState, err = readFirstState(ctx, m.manifest, folder); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	for _, b := range builds {
		if err := b.wait(ctx, m.queue); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// describeBareProgram stands in for the manifest of a folder that has only a program.
func describeBareProgram(folder fs.FS) (*manifest.Manifest, error) {
	code, err := fs.ReadFile(folder, manifest.SoleProgram)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, pjrt.Errorf(pjrt.NotFound, "the folder has neither %s nor %s: %w", manifest.File, manifest.SoleProgram, fs.ErrNotExist)
	} else if err != nil {
		return nil, err
	}
	info, err := pjrt.Inspect(code)
	if err == nil && !info.Known {
		err = invalidf("its parameters cannot be read; 'xlacall check' says what is wrong with it")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifest.SoleProgram, err)
	}
	return &manifest.Manifest{Entries: []manifest.Entry{{
		Name: manifest.SoleEntry, Inputs: numbered("in", info.Params), Results: numbered("out", info.Results),
		Targets: info.Targets, Programs: []manifest.Program{{File: manifest.SoleProgram}},
	}}}, nil
}

func numbered(prefix string, shapes []pjrt.Shape) (arrays []manifest.Array) {
	for _, shape := range shapes {
		if shape.Type == dtype.Token {
			continue
		}
		a := manifest.Array{Name: fmt.Sprint(prefix, len(arrays)), Type: shape.Type}
		for _, size := range shape.Dims {
			a.Shape = append(a.Shape, manifest.Dim{Size: size})
		}
		arrays = append(arrays, a)
	}
	return arrays
}

// own has Close close c. If that is past, it closes c now and fails.
func (m *Model) own(c io.Closer) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.life.Err() != nil {
		return errors.Join(errClosed, c.Close())
	}
	m.owned = append(m.owned, c)
	return nil
}

// Close frees the executables and the weights, and leaves the client open. Calls that are running finish first, without
// blocking Close. Those that are still waiting fail.
func (m *Model) Close() error {
	if m == nil || m.end == nil {
		return nil
	}
	m.mu.Lock()
	m.end()
	owned := m.owned
	m.owned = nil
	m.mu.Unlock()
	return during("close", "", closeAll(owned))
}

func closeAll[C io.Closer](closers []C) (err error) {
	for _, c := range closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// checkOpen precedes all work.
func (m *Model) checkOpen() error {
	switch {
	case m == nil || m.life == nil:
		return errNilModel
	case m.life.Err() != nil:
		return errClosed
	}
	return nil
}
