package model

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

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
	v := &version{
		client: client, config: config, manifest: described, entries: map[string]*entry{}, devices: newDevices(config.devices),
		queue: seal.Open[registry.Target](client).Queue, compilers: make(chan struct{}, runtime.GOMAXPROCS(0)), closed: make(chan struct{}),
	}
	if _, err := v.queue.Enter(); err != nil {
		return nil, err
	}
	v.life, v.end = context.WithCancel(context.WithoutCancel(ctx))
	if err := v.open(ctx, folder); err != nil {
		_ = v.close() // The first error is the one to report.
		return nil, err
	}
	m := new(Model)
	m.version.Store(v)
	return m, nil
}

func (v *version) open(ctx context.Context, folder fs.FS) (err error) {
	var programs []*program
	for i := range v.manifest.Entries {
		e, err := newEntry(v.manifest, &v.manifest.Entries[i], v.config, folder)
		if err != nil {
			return err
		}
		v.entries[e.Name], programs = e, append(programs, e.programs...)
	}
	// The programs compile while the weights are read.
	var builds []*build
	if !v.config.lazy {
		for _, p := range programs {
			builds = append(builds, v.startBuild(p))
		}
	}
	if err := v.placeWeights(ctx, folder); err != nil {
		return fmt.Errorf("weights: %w", err)
	}
	if v.firstState, err = readFirstState(ctx, v.manifest, folder); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	for _, b := range builds {
		if err := b.wait(ctx, v.queue); err != nil {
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
