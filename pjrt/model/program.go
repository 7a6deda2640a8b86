package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// program is an entry point at one size of each axis.
type program struct {
	manifest.Program
	entry *entry
	// sizes is in the order of the entry point's axes.
	sizes []int
	// family has the programs that differ from it only in the size of the batch, and itself, the smallest first.
	family []*program
	// digest is that of the code, if the entry point is stateful.
	digest [sha256.Size]byte
	// code is dropped once it is compiled.
	code []byte
	// build is the compilation that is under way or has succeeded, if any.
	build atomic.Pointer[build]
}

// build is one attempt to compile a program. Its other fields are set before done is closed.
type build struct {
	done chan struct{}
	err  error
	exe  *pjrt.Executable
	// Ordered effects add tokens before the parameters and the results.
	paramTokens, resultTokens int
	donate                    pjrt.RunOption
	// claims says how the program uses each of the model's devices.
	claims []execution.Claim
}

func (p *program) batchSize() int { return p.sizes[p.entry.batchAxis] }

func (b *build) isDone() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

func (b *build) wait(ctx context.Context, queue *execution.Queue) error {
	if b.isDone() {
		return b.err
	}
	if err := queue.Await(ctx, b.done); err != nil {
		return err
	}
	return b.err
}

// startBuild starts to compile the program, unless that is done or under way.
func (v *version) startBuild(p *program) *build {
	for {
		if b := p.build.Load(); b != nil {
			return b
		}
		if b := (&build{done: make(chan struct{})}); p.build.CompareAndSwap(nil, b) {
			go v.runBuild(p, b)
			return b
		}
	}
}

func (v *version) runBuild(p *program, b *build) {
	defer close(b.done)
	v.compilers <- struct{}{}
	defer func() { <-v.compilers }()
	err := v.compile(p, b)
	if err == nil {
		p.code = nil
		return
	}
	if v.life.Err() != nil {
		err = errClosed
	}
	b.err = fmt.Errorf("%s: %w", p.File, err)
	p.build.Store(nil) // The next call tries again, perhaps after a handler was registered.
}

func (v *version) compile(p *program, b *build) (err error) {
	opts := append(slices.Clip(v.config.compileOptions), pjrt.Portable())
	if v.config.cache == "" {
		b.exe, err = v.client.Compile(v.life, p.code, opts...)
	} else {
		b.exe, err = v.client.CompileCached(v.life, v.config.cache, p.code, opts...)
	}
	if err != nil {
		return err
	}
	e, weights := p.entry, v.manifest.Weights
	if b.paramTokens, err = p.match("parameter", b.exe.Params(), slices.Concat(weights, e.state, e.Inputs)); err == nil {
		b.resultTokens, err = p.match("result", b.exe.Results(), slices.Concat(e.Results, e.state))
	}
	if err != nil {
		return errors.Join(err, b.exe.Close())
	}
	var donated []int
	for i, a := range slices.Concat(e.state, e.Inputs) {
		if i < len(e.state) || a.Donated {
			donated = append(donated, b.paramTokens+len(weights)+i)
		}
	}
	b.donate = pjrt.Donate(donated...)
	all, claims := v.client.AddressableDevices(), seal.Open[execution.Choices](b.exe).Claims
	for _, d := range v.devices {
		b.claims = append(b.claims, claims[slices.Index(all, d.Device)])
	}
	return v.own(b.exe)
}

// match checks the program's parameters or results against the manifest's, and counts the tokens before them.
func (p *program) match(kind string, shapes []pjrt.Shape, arrays []manifest.Array) (tokens int, err error) {
	for tokens < len(shapes) && shapes[tokens].Type == dtype.Token {
		tokens++
	}
	if shapes = shapes[tokens:]; len(shapes) != len(arrays) {
		return 0, invalidf("the program has %s, and the manifest describes %d: export the model again", status.Count(len(shapes), kind), len(arrays))
	}
	for i, a := range arrays {
		want := pjrt.Shape{Type: a.Type, Dims: a.Dims(p.Sizes)}
		if shapes[i].Type != a.Type || !slices.EqualFunc(shapes[i].Dims, want.Dims, func(got, want int) bool { return got == want || want < 0 }) {
			return 0, invalidf("the program's %s %q is %v, and the manifest says %v: export the model again", kind, a.Name, shapes[i], want)
		}
	}
	return tokens, nil
}
