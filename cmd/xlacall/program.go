package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
)

// maxStreamedProgram bounds a program whose size is not known beforehand, since it may have no end.
const maxStreamedProgram = 256 << 20

// programFile is a program, a serialized executable or a model that has been read, and not yet shown to XLA.
type programFile struct {
	path       string
	code       []byte
	serialized bool
	info       pjrt.ProgramInfo
	// manifest is that of its folder, or nil.
	manifest *manifest.Manifest
	// samples are the inputs that came with it, if it was named by the folder of its export.
	samples []string
}

// isModel reports whether it takes package model. The folder of one exported function is just a program with names.
func (p *programFile) isModel() bool {
	m := p.manifest
	return m != nil && (len(m.Weights)+len(m.State) > 0 || len(m.Entries) > 1 ||
		len(m.Entries[0].Programs) > 1 || m.Entries[0].Programs[0].File != manifest.SoleProgram)
}

func (j *job) readProgram(path string) (p *programFile, err error) {
	p = &programFile{path: path}
	if isDir(path) {
		if p.manifest, err = manifest.Read(os.DirFS(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, p.explain(err)
		}
	}
	if p.isModel() {
		return p, nil
	}
	if j.weights != "" || j.entry != "" && j.entry != manifest.SoleEntry {
		return nil, usageErrorf("--entry and --weights are for the folder of a model, and %s is one program", path)
	}
	if isDir(path) {
		p.path = filepath.Join(path, manifest.SoleProgram)
		for i := 0; ; i++ {
			sample := filepath.Join(path, fmt.Sprintf("in%d.npy", i))
			if _, err := os.Stat(sample); err != nil {
				break
			}
			p.samples = append(p.samples, sample)
		}
	}
	if p.code, err = readLimited(p.path); err != nil {
		return nil, err
	}
	if p.serialized = envelope.Is(p.code); !p.serialized {
		if p.info, err = pjrt.Inspect(p.code); err != nil {
			return nil, p.explain(err)
		}
	}
	return p, nil
}

// names returns the names of that many inputs and results, which are their numbers unless a manifest has others.
func (p *programFile) names(params, results int) (in, out []string, err error) {
	if p.manifest == nil {
		return numbered("in", params), numbered("out", results), nil
	}
	e := p.manifest.Entries[0]
	if len(e.Inputs) != params || len(e.Results) != results {
		return nil, nil, fmt.Errorf("%s has %s and %s, and the %s beside it describes %d and %d: export it again",
			p.path, status.Count(params, "input"), status.Count(results, "result"), manifest.File, len(e.Inputs), len(e.Results))
	}
	return manifest.Names(e.Inputs), manifest.Names(e.Results), nil
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

// name gives each slot of the signature its name.
func (p *programFile) name(s signature) error {
	in, out, err := p.names(len(s.params), len(s.results))
	for i, name := range in {
		s.params[i].name = name
	}
	for i, name := range out {
		s.results[i].name = name
	}
	return err
}

func (p *programFile) archiveRule() archiveRule {
	if p.manifest == nil {
		return inStoredOrder
	}
	return byNameIfAllMatch
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func readLimited(path string) (code []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > program.MaxSize {
		return nil, fmt.Errorf("%s has %d bytes, and the limit for a program is %d: pass large constants as inputs", path, info.Size(), program.MaxSize)
	}
	if info.Mode().IsRegular() {
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(file)
		return buffer.Bytes(), err
	}
	if code, err = io.ReadAll(io.LimitReader(file, maxStreamedProgram+1)); len(code) > maxStreamedProgram {
		return nil, fmt.Errorf("%s gives over %d MiB, the limit for a program from a pipe or device: save it to a file", path, maxStreamedProgram>>20)
	}
	return code, err
}

// explain names the file in an error about it. For missing targets it gives advice that fits the command.
func (p *programFile) explain(err error) error {
	missing, ok := errors.AsType[*pjrt.MissingTargetsError](err)
	if !ok {
		return fmt.Errorf("%s: %w", p.path, err)
	}
	advice := "only a Go program can register more; 'xlacall info' lists the built-in targets"
	var list strings.Builder
	for _, target := range missing.Targets {
		fmt.Fprintf(&list, "\n  %q", target.Name)
		if target.Line > 0 {
			fmt.Fprintf(&list, " (line %d)", target.Line)
		}
		if len(target.Near) > 0 {
			fmt.Fprintf(&list, ": did you mean %q?", target.Near[0])
		}
	}
	// The error may say more, such as that a call lacks its api_version.
	_, rest, _ := strings.Cut(err.Error(), missing.Error())
	return fmt.Errorf("%s: no handler for %s:%s\n%s%s", p.path, status.Count(len(missing.Targets), "target"), &list, advice, rest)
}
