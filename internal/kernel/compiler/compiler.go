// Package compiler compiles Go functions that have an //xlacall: directive. docs/compiler.md explains how.
package compiler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/derive"
	"github.com/xlacall/xlacall/internal/kernel/compiler/fresh"
	"github.com/xlacall/xlacall/internal/kernel/compiler/gowrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lower"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// Observer is called after each pass. An error from it ends the compilation.
type Observer func(pass string, p *ir.Program) error

// unit is one package on its way through the passes.
type unit struct {
	source  *source.Program
	kernels []*check.Kernel
	// copied has the operands that a kernel may write to.
	copied map[*check.Param]bool

	*lower.Result
	// functions has one for each entry.
	functions []manifest.Function
	// derivatives has the parameters of those that are derivatives.
	derivatives map[int][]derive.Param
	wide        map[*ir.Entry]*cwrite.Wide
	numbering   cwrite.Numbering
	cuda        string
	report      []string
}

// Generate compiles the package in dir. It writes nothing.
func Generate(ctx context.Context, dir string, observers ...Observer) (*Output, error) {
	loaded, err := source.Load(ctx, dir)
	if err != nil {
		return nil, err
	}
	kernels, err := check.Program(loaded)
	if err != nil {
		return nil, err
	}
	if len(kernels) == 0 {
		return nil, fmt.Errorf("no function of package %s has //xlacall:kernel or //xlacall:launch above it; "+
			"test files are not read, and generated files of earlier kernels can be deleted", loaded.Root.Name)
	}
	for copied := map[*check.Param]bool{}; ; {
		u := &unit{source: loaded, kernels: kernels, copied: copied}
		if err := u.runPasses(observers); err == nil {
			return u.write()
		} else if !errors.Is(err, errCopyOperands) {
			return nil, err
		}
	}
}

func (u *unit) runPasses(observers []Observer) error {
	for _, pass := range passes {
		if err := pass.run(u); err != nil {
			return err
		}
		for _, observe := range observers {
			if err := observe(pass.name, &u.Program); err != nil {
				return fmt.Errorf("after the pass %s: %w", pass.name, err)
			}
		}
	}
	return nil
}

func (u *unit) write() (*Output, error) {
	record, err := fresh.Track(u.source, u.Compiled, u.Shared)
	if err != nil {
		return nil, err
	}
	cpu := cwrite.CPU(u.Entries, u.wide, &u.numbering)
	m := manifest.Package{
		Format: manifest.Format, Path: u.source.Root.PkgPath, Origin: record.Origin,
		Functions: u.functions, Sites: u.numbering.Sites, Variables: u.numbering.Variables,
	}
	// With this name, the Go links only with the C that was made with it.
	symbol := "xlacall_kernels_" + manifest.Digest([]byte(m.Path+cpu))
	code, err := gowrite.File(u.source.Root, u.kernels, m, u.derivatives, symbol)
	if err != nil {
		return nil, fmt.Errorf("write the Go file: %w", err)
	}
	out := &Output{Files: record.Files, Report: u.report}
	out.Files[source.GeneratedFile], out.Files[cwrite.CPUFile], out.Files[manifest.CUDAFile] = code, nil, nil
	if len(u.Entries) > 0 {
		head := header(record.Modules())
		out.Files[cwrite.CPUFile], out.Files[manifest.CUDAFile] = []byte(head+cpu+cwrite.Exported(symbol)), []byte(head+u.cuda)
	}
	return out, nil
}

// header names the modules whose code a file holds, since their licenses apply to it. It leaves out Go's version,
// so that the file is the same under each release that has the same code.
func header(modules []manifest.Module) string {
	var names []string
	for _, m := range modules {
		if m.Path == "go" {
			names = append(names, "Go's standard library")
		} else {
			names = append(names, strings.TrimSpace(m.Path+" "+m.Version))
		}
	}
	if names == nil {
		return cwrite.Header
	}
	return cwrite.Header + "// It holds translated code of: " + strings.Join(slices.Compact(names), ", ") + ".\n"
}
