// Package compiler compiles Go functions that have an //xlacall: directive. Its stages are its packages:
//
//	source    loads the code and reads the directives
//	check     refuses what is outside the subset
//	lower     turns Go into the simple form of package ir
//	optimize  removes arrays and unused values, and makes atomics cheap
//	depend    proves that results are written whole, and that a launch's indices are independent
//	team      adds a form in which the threads of a GPU share a row
//	vector    adds an optimistic vector form to loops
//	cwrite    writes the C for the CPU and for CUDA
//	fresh     records what the code was made from, so that it is refused when it is stale
//	gowrite   writes the handlers, with the manifest that package kernel reads
package compiler

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/depend"
	"github.com/xlacall/xlacall/internal/kernel/compiler/fresh"
	"github.com/xlacall/xlacall/internal/kernel/compiler/gowrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lower"
	"github.com/xlacall/xlacall/internal/kernel/compiler/optimize"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/compiler/vector"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Output is what the generator makes of one package.
type Output struct {
	// Files holds the text of each file by its name, or by its absolute path if it lies in another package. A nil
	// text is that of a file that must not exist.
	Files map[string][]byte
	// Report has a line on each loop, which says whether it is vectorized and why not, and on each choice that
	// keeps a result right at some cost.
	Report []string
}

// Generate compiles the package in dir. It writes nothing.
func Generate(ctx context.Context, dir string) (*Output, error) {
	loaded, err := source.Load(ctx, dir)
	if err != nil {
		return nil, err
	}
	checked, err := check.Program(loaded)
	if err != nil {
		return nil, err
	}
	if len(checked.Kernels) == 0 {
		return nil, fmt.Errorf("no function of package %s has //xlacall:kernel or //xlacall:launch above it; "+
			"test files are not read, and generated files of earlier kernels can be deleted", loaded.Root.Name)
	}
	compiled := slices.DeleteFunc(slices.Clone(checked.Kernels), func(k *check.Kernel) bool { return k.Plain })
	program, instances, err := lower.Program(loaded, compiled)
	if err != nil {
		return nil, err
	}
	optimize.Simplify(program)

	record, err := fresh.Track(loaded, checked.Compiled, nil)
	if err != nil {
		return nil, err
	}
	m := manifest.Package{Format: manifest.Format, Path: loaded.Root.PkgPath, Origin: record.Origin, Sites: program.Sites}
	var report []string
	for _, instance := range instances {
		f, notes := describe(instance)
		m.Functions = append(m.Functions, f)
		for _, note := range notes {
			if line := fmt.Sprintf("%s:%d: %s: %s", note.Pos.Filename, note.Pos.Line, f.Name, note.Text); !slices.Contains(report, line) {
				report = append(report, line)
			}
		}
	}
	cuda, entries, teamEntries := writeCUDA(program, instances)
	for i := range instances {
		m.Functions[i].Entry, m.Functions[i].TeamEntry = entries[i], teamEntries[i]
	}
	entryReports, funcReports := vector.Program(program)
	for i, e := range program.Entries {
		optimize.PrivatizeAtomics(e)
		noteVectors(&m.Functions[i], entryReports[i])
	}
	cpu := cwrite.CPU(program)

	// With this name, the Go links only with the C that was made with it.
	symbol := "xlacall_kernels_" + manifest.Digest([]byte(m.Path+cpu))
	code, err := gowrite.File(loaded.Root, checked.Kernels, m, symbol)
	if err != nil {
		return nil, fmt.Errorf("write the Go file: %w", err)
	}
	out := &Output{Files: record.Files}
	out.Files[source.GeneratedFile], out.Files[cwrite.CPUFile], out.Files[manifest.CUDAFile] = code, nil, nil
	if len(instances) > 0 {
		out.Files[cwrite.CPUFile], out.Files[manifest.CUDAFile] = []byte(cpu+cwrite.Exported(symbol)), []byte(cuda)
	}
	out.Report = append(report, describeLoops(instances, entryReports, funcReports)...)
	return out, nil
}

// describe also makes a launch's updates atomic, where they need to be.
func describe(instance *lower.Instance) (manifest.Function, []depend.Note) {
	e := instance.Entry
	f := manifest.Function{
		Name: instance.Kernel.Object.Name(), Launch: instance.Kernel.Launch, Params: instance.Params,
		CanFail: e.CanFail, Inexact: e.Inexact,
		Unordered: ir.Contains(e.Body, func(s *ir.Store) bool { return s.Old != nil }),
	}
	var notes []depend.Note
	if f.Launch {
		sharing := depend.Share(e, instance.Kernel.Independent)
		f.Independent, notes = sharing.Independent, sharing.Notes
		for i, division := range sharing.Divisions {
			f.Params[i].Division = division
		}
	} else if f.WritesAll = depend.WritesAll(e); !f.WritesAll {
		notes = []depend.Note{{Pos: e.Pos, Text: "the results are cleared first, since it may read or skip an element that it has not written"}}
	}
	f.Cost, f.LoopCost = optimize.Cost(e)
	return f, notes
}

func noteVectors(f *manifest.Function, reports []vector.Report) {
	const typicalSpeedup, widestVector = 8, 16
	if slices.ContainsFunc(reports, func(r vector.Report) bool { return r.Vectorized && r.Reason == "" }) {
		f.Cost, f.LoopCost = (f.Cost+typicalSpeedup-1)/typicalSpeedup, (f.LoopCost+typicalSpeedup-1)/typicalSpeedup
	}
	if slices.ContainsFunc(reports, func(r vector.Report) bool { return r.Vectorized && r.Members }) {
		f.Lanes = widestVector
	}
}

func describeLoops(instances []*lower.Instance, entries [][]vector.Report, funcs []vector.Report) (lines []string) {
	add := func(r vector.Report, loop string) {
		verdict := "is vectorized"
		switch {
		case !r.Vectorized:
			verdict = "is not vectorized: " + r.Reason
		case r.Reason != "":
			verdict = "is vectorized in part: " + r.Reason
		}
		if line := fmt.Sprintf("%s:%d: %s %s", r.Pos.Filename, r.Pos.Line, loop, verdict); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	for i, reports := range entries {
		k := instances[i].Kernel
		for _, r := range reports {
			switch {
			case !r.Members:
				add(r, k.Object.Name()+": this loop")
			case k.Launch:
				add(r, k.Object.Name()+": the loop over the indices")
			default:
				add(r, k.Object.Name()+": the loop over the batch")
			}
		}
	}
	for _, r := range funcs {
		if filepath.Dir(r.Pos.Filename) != source.KernelPath {
			add(r, "in a call from scalar code, this loop")
		}
	}
	return lines
}

// Path returns the place of one of an [Output]'s files, for the package in dir.
func Path(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Write puts the files in dir. It leaves alone those that are right already, and never replaces a file that
// the generator did not write.
func (o *Output) Write(dir string) error {
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(o.Files)) {
		switch old, err := os.ReadFile(Path(dir, name)); {
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case len(old) > 0 && !bytes.Contains(old, bytes.TrimSpace([]byte(cwrite.Header))):
			return fmt.Errorf("%s was not written by xlacall gen, which needs that name; rename the file", name)
		case !bytes.Equal(old, o.Files[name]):
			changed = append(changed, name)
		}
	}
	for _, name := range changed {
		var err error
		if path := Path(dir, name); o.Files[name] == nil {
			err = os.Remove(path)
		} else {
			err = os.WriteFile(path, o.Files[name], 0o666)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
