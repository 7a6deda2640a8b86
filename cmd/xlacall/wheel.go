package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var wheelCommand = &command{
	name:     "wheel",
	operands: "PACKAGE",
	summary:  "build a library of handlers as a Python wheel",
	details: `
Builds a Go main package that calls export.Handlers, and packs it as a Python
package whose functions are the handlers. The wheel's tag says which Linux
systems can load it. Run the command inside the package's module.

A second wheel holds the xlacall package of the same source, which the first
needs. Whoever gets both installs them with pip, and needs no Go.

Python loads the library once, to check its definitions and to write its typing
stubs. That needs no JAX. To build for another machine, pass --python "".`,
	examples: []string{
		"xlacall wheel ./examples/kepler",
		"xlacall wheel . --name acme_kernels --version 1.2.0 -o wheels",
	},
	setup: func(flags *flag.FlagSet) action {
		var job wheelJob
		flags.StringVar(&job.name, "name", "", "the `NAME` that Python imports (default: that of the package's folder)")
		flags.StringVar(&job.version, "version", "0.1.0", "the wheel's `VERSION`")
		flags.StringVar(&job.output, "o", "dist", "write the wheels into this `FOLDER`")
		flags.StringVar(&job.python, "python", "python3", "the `INTERPRETER` that loads the library")
		return func(ctx context.Context, operands []string, stdout, stderr io.Writer) error {
			if len(operands) != 1 {
				return usageErrorf("name one Go main package")
			}
			job.pkg = operands[0]
			return job.run(ctx, stdout, stderr)
		}
	},
}

type wheelJob struct{ pkg, name, version, output, python string }

var (
	pythonName = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_]*[A-Za-z0-9])?$`)
	// pythonVersion is a version in the normal form of Python's packaging, which a wheel's file name must have.
	pythonVersion = regexp.MustCompile(strings.ReplaceAll(`^N(\.N)*((a|b|rc)N)?(\.postN)?(\.devN)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?$`, "N", `(0|[1-9]\d*)`))
	// neededPackages would be replaced by a wheel of the same name.
	neededPackages = []string{"xlacall", "jax", "jaxlib", "numpy", "scipy", "ml_dtypes"}
)

func (j wheelJob) run(ctx context.Context, stdout, stderr io.Writer) error {
	if !pythonVersion.MatchString(j.version) {
		return usageErrorf("--version: expected a version such as 1.2.0 or 2.0rc1, got %q", j.version)
	}
	if err := j.settleName(ctx); err != nil {
		return err
	}
	root, err := outputOf(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/xlacall/xlacall")
	if err != nil {
		return err
	}
	source := filepath.Join(strings.TrimSpace(root), "python")
	support, err := supportWheel(source)
	if err != nil {
		return fmt.Errorf("read the Python package in xlacall's module, which a vendor folder lacks: %w", err)
	}
	handlers, err := j.handlersWheel(ctx, source, support)
	if err != nil {
		return err
	}
	for _, w := range []wheel{handlers, support} {
		written, err := w.save(j.output)
		if err != nil {
			return err
		}
		fmt.Fprintln(stdout, written)
		if cause := w.unpublishable(); cause != "" {
			fmt.Fprintf(stderr, "pip can install %s, but PyPI will refuse it: %s\n", filepath.Base(written), cause)
		}
	}
	return nil
}

func (j *wheelJob) settleName(ctx context.Context) error {
	listed, err := outputOf(ctx, "go", "list", "-f", "{{.Name}} {{.Dir}}", j.pkg)
	if err != nil {
		return err
	}
	kind, folder, _ := strings.Cut(strings.TrimSpace(listed), " ")
	if kind != "main" || strings.Contains(folder, "\n") {
		return usageErrorf("%s is not one main package", j.pkg)
	}
	j.name = cmp.Or(j.name, strings.NewReplacer("-", "_", ".", "_").Replace(filepath.Base(folder)))
	if !pythonName.MatchString(j.name) || slices.Contains(neededPackages, strings.ToLower(j.name)) {
		return usageErrorf("the Python package cannot be named %q; choose another with --name", j.name)
	}
	return nil
}

// wheelModule is the __init__.py of a wheel.
const wheelModule = `"""Handlers written in Go, as JAX functions. __library__ also has those whose names are no identifiers."""

import pathlib as _pathlib

import xlacall as _xlacall

Library = _xlacall.Library
__library__ = _xlacall.load(_pathlib.Path(__file__).with_name("library.so"))
__all__ = [name for name in __library__ if name.isidentifier()]
globals().update({name: __library__[name] for name in __all__})
`

// stubWriter takes the folder of xlacall's modules and a library. It skips xlacall's __init__.py, which imports JAX.
const stubWriter = `
import sys, types
sys.modules["xlacall"] = package = types.ModuleType("xlacall")
package.__path__ = [sys.argv[1]]
from xlacall import _abi, _errors, _interface
try:
    targets = _abi.SharedLibrary(_abi.open_library(sys.argv[2])).targets
except _errors.LoadError as error:
    sys.exit(str(error))
sys.stdout.buffer.write(_interface.stubs(targets.values()).encode())
`

func (j wheelJob) handlersWheel(ctx context.Context, source string, support wheel) (wheel, error) {
	w := wheel{name: j.name, version: j.version, requiresPython: support.requiresPython, requires: []string{"xlacall~=" + support.version}}
	w.description = fmt.Sprintf("# %[1]s\n\nHandlers written in Go, as JAX functions. After `import %[1]s`, `help` describes each.\n", j.name)
	scratch, err := os.MkdirTemp("", "xlacall-wheel-")
	if err != nil {
		return w, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	library := filepath.Join(scratch, "library.so")
	if _, err := outputOf(ctx, "go", "build", "-buildmode=c-shared", "-trimpath", "-o", library, j.pkg); err != nil {
		return w, err
	}
	code, err := os.ReadFile(library)
	if err != nil {
		return w, err
	}
	if w.platform, err = platformTag(code); err != nil {
		return w, fmt.Errorf("%s: %w", j.pkg, err)
	}
	w.files = map[string][]byte{j.name + "/__init__.py": []byte(wheelModule), j.name + "/library.so": code}
	if j.python == "" {
		return w, nil
	}
	stubs, err := outputOf(ctx, j.python, "-I", "-B", "-c", stubWriter, filepath.Join(source, "src", "xlacall"), library)
	if err != nil {
		return w, fmt.Errorf(`load %s (--python "" skips this): %w`, j.pkg, err)
	}
	w.files[j.name+"/__init__.pyi"], w.files[j.name+"/py.typed"] = []byte(stubs+"\n__library__: Library\n"), nil
	return w, nil
}

var projectFields = regexp.MustCompile(`(?ms)^version = "(.+?)"$.*^requires-python = "(.+?)"$.*^dependencies = \["(.+?)"\]$`)

// supportWheel packs xlacall's own Python package, so that the two wheels always suit each other.
func supportWheel(source string) (wheel, error) {
	project, err := os.ReadFile(filepath.Join(source, "pyproject.toml"))
	if err != nil {
		return wheel{}, err
	}
	readme, err := os.ReadFile(filepath.Join(source, "README.md"))
	if err != nil {
		return wheel{}, err
	}
	fields := projectFields.FindStringSubmatch(string(project))
	if fields == nil {
		return wheel{}, errors.New("its pyproject.toml is not as this command expects; use the command of the same version")
	}
	w := wheel{
		name: "xlacall", version: fields[1], platform: "any", requiresPython: fields[2], description: string(readme),
		requires: strings.Split(fields[3], `", "`), files: map[string][]byte{},
	}
	modules := os.DirFS(filepath.Join(source, "src"))
	return w, fs.WalkDir(modules, "xlacall", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && (path.Ext(name) == ".py" || path.Base(name) == "py.typed") {
			w.files[name], err = fs.ReadFile(modules, name)
		}
		return err
	})
}

// outputOf runs a tool, and puts its complaints into the error.
func outputOf(ctx context.Context, tool string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, tool, args...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		return "", fmt.Errorf("%s: %w\n%s", tool, err, bytes.TrimSpace(exit.Stderr))
	}
	return string(output), err
}
