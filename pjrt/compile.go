package pjrt

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/program"
)

// Compile compiles a program: StableHLO as text or bytecode, the bytes that jax.export's serialize()
// returns, or a serialized HloModuleProto. Text may be UTF-8, or UTF-16 with a byte order mark, with any line
// ends. Register the handlers that it calls first, or the error is a [*MissingTargetsError].
//
// An executable made from serialize() takes every argument of the exported function, flattened, even one
// that the function does not use. Before them, and before its results, it has a token for each ordered effect.
//
// A program is trusted code. Compile refuses those that are known to crash XLA's compiler, but cannot
// know them all.
//
// If ctx ends, Compile returns at once. XLA cannot be stopped, so its work goes on and is then discarded.
func (c *Client) Compile(ctx context.Context, program []byte, opts ...CompileOption) (*Executable, error) {
	e, err := c.compile(ctx, program, opts)
	return e, during("compile", err)
}

func (c *Client) compile(ctx context.Context, code []byte, opts []CompileOption) (*Executable, error) {
	h, err := c.holdToLoad(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Release()
	job, err := newCompilation(ctx, code, opts, c.platform, collect(c.allDevices, (*Device).ID))
	if err != nil {
		return nil, err
	}
	if err := c.checkOwns(job.assigned); err != nil {
		return nil, err
	}
	return buildUnlessCanceled(ctx, job, c.build)
}

func (c *Client) checkOwns(assigned []*Device) error {
	if slices.ContainsFunc(assigned, func(d *Device) bool { return d.client != c }) {
		return Errorf(InvalidArgument, "the device assignment names a device of another client")
	}
	return nil
}

// buildUnlessCanceled returns what build does, or else returns when ctx ends and closes the result later.
func buildUnlessCanceled[E io.Closer](ctx context.Context, job *compilation, build func(context.Context, *compilation) (E, error)) (none E, err error) {
	if ctx.Done() == nil {
		return build(ctx, job)
	}

	job.source.Code = bytes.Clone(job.source.Code) // The caller may have it back before XLA is done.
	type outcome struct {
		exe E
		err error
	}
	finished := make(chan outcome)
	go func() {
		exe, err := build(ctx, job)
		select {
		case finished <- outcome{exe, err}:
		case <-ctx.Done():
			_ = exe.Close() // The caller has gone.
		}
	}()
	select {
	case o := <-finished:
		return o.exe, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// holdToLoad is hold for making an executable, which needs the client's threads.
func (c *Client) holdToLoad(ctx context.Context) (lifetime.Hold, error) {
	h, err := c.hold()
	if err != nil {
		return h, err
	}
	if _, err = c.enter(ctx); err != nil {
		h.Release()
	}
	return h, err
}

func (c *Client) build(ctx context.Context, job *compilation) (*Executable, error) {
	h, err := c.hold()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	client := abi.Client(h.Handle())
	probe := c.prober(ctx, client)
	if err := checkEffects(job.source.Calls, c.plugin.specsOn(c.platform)); err != nil {
		return nil, err
	}
	if err := job.checkOffloaded(c.plugin, probe); err != nil {
		return nil, err
	}
	l, err := job.run(ctx, c.plugin, client)
	if err != nil {
		return nil, job.explain(err, c.plugin, probe)
	}
	e, err := c.newExecutable(l, job.source, job.defaults)
	if err == nil {
		e.cpuFeatures = job.cpuFeatures(c.platform)
	}
	return e, err
}

// prober compiles a program only to see whether it can.
func (c *Client) prober(ctx context.Context, client abi.Client) prober {
	return func(job *compilation) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		l, err := job.run(ctx, c.plugin, client)
		if err != nil {
			return err
		}
		return l.free(c.plugin.api)
	}
}

// compilation is a checked program with its settled options.
type compilation struct {
	compileConfig
	source   *program.Program
	platform string
}

func newCompilation(ctx context.Context, code []byte, opts []CompileOption, platform string, deviceIDs []int) (*compilation, error) {
	config, err := applyCompileOptions(opts)
	if err != nil {
		return nil, err
	}
	source, err := readProgram(ctx, code, platform)
	if err != nil {
		return nil, err
	}
	if source.Optimized {
		return nil, Errorf(InvalidArgument, "this HLO module has been optimized already, and XLA's compiler crashes on its own output: "+
			"of the files in an --xla_dump_to folder, pass the one whose name ends in before_optimizations.hlo.pb")
	}
	if source.Feed != "" {
		return nil, errFeed(source.Feed)
	}
	if err := checkParams(source.Params); err != nil {
		return nil, err
	}
	if err := config.settle(source, deviceIDs); err != nil {
		return nil, err
	}
	config.followJAX(platform)
	return &compilation{config, source, platform}, nil
}

func errFeed(op string) error {
	return Errorf(Unimplemented, "the program has an %s, which would wait forever, since PJRT has no call to serve it: "+
		"use a callback from handlers/callback", op)
}

// pin returns the program and the options as PJRT takes them.
func (job *compilation) pin(pinner *runtime.Pinner) (*abi.Program, abi.Span[byte]) {
	code := &abi.Program{Code: abi.Pin(pinner, job.source.Code), Format: abi.PinText(pinner, job.source.Format.PJRT())}
	code.Size = unsafe.Sizeof(*code)
	pinner.Pin(code)
	return code, abi.Pin(pinner, job.encode(job.source))
}

// run returns an executable that the caller must free.
func (job *compilation) run(ctx context.Context, p *Plugin, client abi.Client) (loaded, error) {
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.ClientCompileArgs{Client: client}
	args.Program, args.Options = job.pin(&pinner)
	states, err := instantiate(ctx, p, abi.ClientCompile, args, job.defaults)
	return loaded{args.Executable, states}, err
}

// instantiate calls a function that makes an executable, and so runs the instantiate stage of its
// handlers. It returns their states.
func instantiate[A any](ctx context.Context, p *Plugin, f abi.Func[A], args *A, defaults []RunOption) ([]io.Closer, error) {
	recordType, err := p.registry.RecordType()
	if err != nil {
		return nil, err
	}
	record, slot := execution.NewRecord(ctx), execution.NewSlot()
	defer slot.Free()
	defer record.End()
	if err := execution.Apply(ExecuteContext(defaults...), &record.Settings); err != nil {
		return nil, err
	}
	slot.Publish(record)
	if err := cshim.Compile(p.api, f, args, slot, recordType); err != nil {
		if failure := record.Failure(); failure != nil {
			err = failure
		} else {
			err = &compilerError{err}
		}
		return nil, errors.Join(err, closeAll(record.States()))
	}
	return record.States(), nil
}

func closeAll[C io.Closer](closers []C) error {
	var errs []error
	for _, c := range closers {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}
