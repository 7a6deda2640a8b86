package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

// chooseEntry returns the entry point that --entry names, or the only one.
func (j *job) chooseEntry(m *manifest.Manifest) (*manifest.Entry, error) {
	names := m.EntryNames()
	if j.entry == "" && len(names) > 1 {
		return nil, usageErrorf("the model has the entry points %q: choose one with --entry", names)
	}
	i := slices.Index(names, cmp.Or(j.entry, names[0]))
	if i < 0 {
		return nil, usageErrorf("there is no entry point %q; the names are %q", j.entry, names)
	}
	return &m.Entries[i], nil
}

// loadModel loads the model on one device of a client that it alone uses.
func (j *job) loadModel(ctx context.Context, p *programFile, opts ...model.Option) (m *model.Model, l loaded, err error) {
	if j.replicas+j.partitions > 0 {
		return nil, l, usageErrorf("%s is a model, whose programs are for one device each", p.path)
	}
	if j.weights != "" {
		if info, err := os.Stat(j.weights); err != nil || info.IsDir() {
			return nil, l, fmt.Errorf("--weights: %s is not a file: name a .safetensors file, or the .json index of several", j.weights)
		}
		opts = append(opts, model.Weights(os.DirFS(filepath.Dir(j.weights)), filepath.Base(j.weights)))
	}
	if l.client, err = j.newClient(p); err != nil {
		return nil, l, err
	}
	defer j.begin(loadingModel)()
	start := time.Now()
	if m, err = model.Load(ctx, l.client, p.path, append(opts, model.Devices(l.client.AddressableDevices()[0]))...); err != nil {
		return nil, l, errors.Join(p.explainModel(err), l.Close())
	}
	l.took = time.Since(start)
	return m, l, nil
}

// explainModel leaves alone the errors that name the folder already.
func (p *programFile) explainModel(err error) error {
	if _, ok := errors.AsType[*pjrt.MissingTargetsError](err); ok {
		return p.explain(err)
	}
	return err
}

func checkModel(ctx context.Context, j *job, p *programFile, stdout io.Writer) error {
	if err := printModel(stdout, p.manifest); err != nil {
		return err
	}
	_, l, err := j.loadModel(ctx, p)
	if err != nil {
		return err
	}
	defer l.Close()
	programs := 0
	for _, e := range p.manifest.Entries {
		programs += len(e.Programs)
	}
	_, err = fmt.Fprintf(stdout, "\nok: loads, with %s compiled, in %s on %s\n", status.Count(programs, "program"), formatTime(l.took), l.client.Platform())
	return err
}

func printModel(w io.Writer, m *manifest.Manifest) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	var size int64
	for _, a := range m.Weights {
		size += int64(pjrt.NewShape(a.Type, a.Dims(nil)...).Len() * a.Type.Size())
	}
	fmt.Fprintf(table, "weights\t%s\t%s\n", status.Count(len(m.Weights), "array"), formatSize(size))
	for _, a := range m.State {
		fmt.Fprintf(table, "state\t%s\t%s\n", plainText(a.Name), plainText(a.String()))
	}
	for _, e := range m.Entries {
		fmt.Fprintf(table, "\nentry\t%s", plainText(e.Name))
		if e.Stateful {
			fmt.Fprint(table, "\tstateful")
		}
		fmt.Fprintln(table)
		for i, a := range e.Inputs {
			fmt.Fprintf(table, "in%d\t%s\t%s\n", i, plainText(a.Name), plainText(a.String()))
		}
		for i, a := range e.Results {
			fmt.Fprintf(table, "out%d\t%s\t%s\n", i, plainText(a.Name), plainText(a.String()))
		}
		for _, axis := range manifest.Axes(slices.Concat(e.Inputs, m.StateOf(&e))) {
			sizes := strings.Trim(fmt.Sprint(e.Sizes()[axis]), "[]")
			if e.Pads(axis) && slices.Contains(manifest.Axes(e.Inputs), axis) {
				sizes += ", or less with padding"
			}
			fmt.Fprintf(table, "axis\t%s\t%s\n", plainText(axis), sizes)
		}
		if e.Batch != "" {
			fmt.Fprintf(table, "batch\t%s\n", plainText(e.Batch))
		}
		printTargets(table, e.Targets)
		for _, name := range e.CallbackNames {
			fmt.Fprintf(table, "callback\t%s\n", plainText(name))
		}
		if len(e.Callbacks) > 0 {
			fmt.Fprintf(table, "callbacks\t%s\n", strings.Trim(fmt.Sprint(e.Callbacks), "[]"))
		}
	}
	return table.Flush()
}

// modelCall is an entry point with its inputs.
type modelCall struct {
	file   *programFile
	entry  *manifest.Entry
	inputs model.Inputs
	// call is that of the model, or of a session if the entry point is stateful.
	call func(context.Context, string, model.Inputs, ...pjrt.RunOption) (model.Results, error)
}

func (j *job) prepareModel(ctx context.Context, p *programFile, files []inputFile) (t task, err error) {
	c := modelCall{file: p}
	if c.entry, err = j.chooseEntry(p.manifest); err != nil {
		return t, err
	}
	end := j.begin(readingInputs)
	c.inputs, err = readModelInputs(c.entry, files)
	if end(); err != nil {
		return t, err
	}
	m, l, err := j.loadModel(ctx, p, model.Lazy())
	if err != nil {
		return t, err
	}
	c.call = m.Call
	if c.entry.Stateful {
		session, err := m.NewSession(c.stateSizes())
		if err != nil {
			return t, errors.Join(err, l.Close())
		}
		c.call = session.Call
	}
	return task{runner: c, loaded: l, preparation: "load", targets: c.entry.Targets, resultNames: manifest.Names(c.entry.Results)}, nil
}

func readModelInputs(e *manifest.Entry, files []inputFile) (model.Inputs, error) {
	largest := map[string]int{}
	for axis, sizes := range e.Sizes() {
		largest[axis] = slices.Max(sizes)
	}
	params := make([]slot, len(e.Inputs))
	for i, a := range e.Inputs {
		params[i] = slot{name: a.Name, whole: pjrt.NewShape(a.Type, a.Dims(largest)...), replicas: 1}
	}
	inputs, err := readInputs(params, files, alwaysByName)
	if err != nil {
		return nil, err
	}
	named := model.Inputs{}
	for i, in := range inputs {
		want := e.Inputs[i]
		if err := in.takeType(i, params[i]); err != nil {
			return nil, err
		}
		if got := in.array.Type(); got != want.Type {
			return nil, fmt.Errorf("input %q, %s, is %v, and the model takes %v: %s", want.Name, in.source, in.array, want, typeAdvice(got, want.Type))
		}
		named[want.Name] = in.array
	}
	return named, nil
}

// stateSizes returns the inputs' extents along the axes that the state has too.
func (c modelCall) stateSizes() map[string]int {
	sizes, axes := map[string]int{}, manifest.Axes(c.file.manifest.State)
	for _, a := range c.entry.Inputs {
		for i, size := range c.inputs[a.Name].Dims() {
			if i < len(a.Shape) && slices.Contains(axes, a.Shape[i].Axis) {
				sizes[a.Shape[i].Axis] = size
			}
		}
	}
	return sizes
}

func (c modelCall) run(ctx context.Context, opts ...pjrt.RunOption) (fetch, error) {
	results, err := c.call(ctx, c.entry.Name, c.inputs, opts...)
	if err != nil {
		return nil, c.file.explainModel(err)
	}
	return func(wanted bool) (arrays []*pjrt.HostArray, err error) {
		for i := 0; wanted && err == nil && i < len(c.entry.Results); i++ {
			var array *pjrt.HostArray
			array, err = results.Array(c.entry.Results[i].Name)
			arrays = append(arrays, array)
		}
		return arrays, err
	}, nil
}
