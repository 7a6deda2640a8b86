// Package manifest reads the description of an exported model. docs/formats.md gives the format.
package manifest

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/model/jsonfile"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

const (
	// File is the manifest's name in a model's folder.
	File = "xlacall.json"
	// SoleProgram is the program of a folder that holds one function, with or without a manifest.
	SoleProgram = "program.mlir"
	// SoleEntry is the name of that function.
	SoleEntry = "main"

	version = 2
)

// Manifest describes a model.
type Manifest struct {
	Platform    string
	WeightsFile string `json:"weights_file"`
	StateFile   string `json:"state_file"`
	Weights     []Array
	State       []Array
	Entries     []Entry
}

// Entry is an entry point. Its programs take the weights, the state if it is stateful, and the inputs. They
// give the results and then the new state.
type Entry struct {
	Name     string
	Stateful bool
	Inputs   []Array
	Results  []Array
	Targets  []string
	// Callbacks are the indices of JAX's host callbacks in its programs.
	Callbacks []uint64
	// CallbackNames are the names of the callbacks that have one.
	CallbackNames []string `json:"callback_names"`
	// Batch is the axis along which calls may be joined, or empty.
	Batch    string
	Programs []Program
}

// Program is an entry point at one size of each of its axes.
type Program struct {
	File  string
	Sizes map[string]int
}

// Array is a weight, a part of the state, an input or a result.
type Array struct {
	Name  string
	Type  dtype.Type
	Shape []Dim
	// Fill is the bytes of one element, or empty.
	Fill    []byte
	Donated bool
}

// Dim is a fixed size or a named axis. In a result it may be neither: then only the program knows it.
type Dim struct {
	// Size is -1 unless it is fixed.
	Size int
	Axis string
}

// Read returns the checked manifest of a folder. If there is none, the error matches [fs.ErrNotExist].
func Read(folder fs.FS) (*Manifest, error) {
	var text json.RawMessage
	if err := jsonfile.Read(folder, File, &text); err != nil {
		return nil, err
	}
	// A later version may give the other fields other types.
	var head struct{ Version int }
	if err := json.Unmarshal(text, &head); err != nil || head.Version < 1 {
		return nil, status.Invalidf(`%s has no version number, written as in "version": %d`, File, version)
	} else if head.Version > version {
		return nil, status.Errorf(status.FailedPrecondition, "%s has version %d, and this release reads up to version %d: upgrade xlacall", File, head.Version, version)
	}
	m := new(Manifest)
	err := json.Unmarshal(text, m)
	if err == nil {
		err = m.check()
	}
	if err != nil {
		return nil, status.Invalidf("%s: %w", File, err)
	}
	return m, nil
}

// UnmarshalJSON reads the type by its name and the fill value from hexadecimal digits.
func (a *Array) UnmarshalJSON(text []byte) (err error) {
	var stored struct {
		Name, Type, Fill string
		Shape            []Dim
		Donated          bool
	}
	err = json.Unmarshal(text, &stored)
	*a = Array{Name: stored.Name, Shape: stored.Shape, Donated: stored.Donated}
	if err == nil {
		a.Type, err = dtype.Parse(stored.Type)
	}
	if err == nil {
		if a.Fill, err = hex.DecodeString(stored.Fill); err != nil || len(a.Fill) > 0 && len(a.Fill) != a.Type.Size() {
			err = fmt.Errorf("the fill value %q is not the %s of one %v in hexadecimal", stored.Fill, status.Count(a.Type.Size(), "byte"), a.Type)
		}
	}
	if err != nil {
		return fmt.Errorf("array %q: %w", a.Name, err)
	}
	return nil
}

// UnmarshalJSON reads a number, a name or null.
func (d *Dim) UnmarshalJSON(text []byte) error {
	*d = Dim{Size: -1}
	if string(text) == "null" ||
		json.Unmarshal(text, &d.Axis) == nil && d.Axis != "" ||
		json.Unmarshal(text, &d.Size) == nil && d.Size >= 0 {
		return nil
	}
	return fmt.Errorf("the dimension %.40s is neither a size nor the name of an axis", text)
}

func (d Dim) String() string {
	switch {
	case d.Axis != "":
		return d.Axis
	case d.Size < 0:
		return "?"
	}
	return strconv.Itoa(d.Size)
}

// String returns the shape, such as "f32[batch,384]".
func (a Array) String() string {
	dims := make([]string, len(a.Shape))
	for i, d := range a.Shape {
		dims[i] = d.String()
	}
	return a.Type.String() + "[" + strings.Join(dims, ",") + "]"
}

// Dims returns the dimensions for those sizes of the axes, with -1 for one that only the program knows.
func (a Array) Dims(sizes map[string]int) []int {
	dims := make([]int, len(a.Shape))
	for i, d := range a.Shape {
		if dims[i] = d.Size; d.Axis != "" {
			dims[i] = sizes[d.Axis]
		}
	}
	return dims
}

// Position returns the first dimension that is the named axis, or -1.
func (a Array) Position(axis string) int {
	return slices.IndexFunc(a.Shape, func(d Dim) bool { return d.Axis == axis && axis != "" })
}

// Axes returns the names of the arrays' axes, each once, in the order of their first use.
func Axes(arrays []Array) (axes []string) {
	for _, a := range arrays {
		for _, d := range a.Shape {
			if d.Axis != "" && !slices.Contains(axes, d.Axis) {
				axes = append(axes, d.Axis)
			}
		}
	}
	return axes
}

// Names returns the arrays' names.
func Names(arrays []Array) []string {
	names := make([]string, len(arrays))
	for i, a := range arrays {
		names[i] = a.Name
	}
	return names
}

// EntryNames returns the names of the entry points.
func (m *Manifest) EntryNames() []string {
	names := make([]string, len(m.Entries))
	for i, e := range m.Entries {
		names[i] = e.Name
	}
	return names
}

// CheckPlatform refuses any platform but the one that the model was exported for.
func (m *Manifest) CheckPlatform(platform string) error {
	if m.Platform != platform {
		return status.Errorf(status.FailedPrecondition, "it was exported for %q, and the client is for %q: export it with platform=%[2]q", m.Platform, platform)
	}
	return nil
}

// StateOf returns the state that the entry point takes, which is all of it or none.
func (m *Manifest) StateOf(e *Entry) []Array {
	if e.Stateful {
		return m.State
	}
	return nil
}

// Sizes returns the exported sizes of each axis, in rising order.
func (e *Entry) Sizes() map[string][]int {
	sizes := map[string][]int{}
	for _, p := range e.Programs {
		for axis, size := range p.Sizes {
			if at, found := slices.BinarySearch(sizes[axis], size); !found {
				sizes[axis] = slices.Insert(sizes[axis], at, size)
			}
		}
	}
	return sizes
}

// Pads reports whether the inputs may be shorter along the axis than a program takes them.
func (e *Entry) Pads(axis string) bool {
	return !slices.ContainsFunc(e.Inputs, func(a Array) bool {
		return len(a.Fill) == 0 && slices.ContainsFunc(a.Shape, func(d Dim) bool { return d.Axis == axis })
	})
}

func (m *Manifest) check() error {
	if m.Platform == "" || len(m.Entries) == 0 {
		return errors.New(`it needs a "platform" and at least one of "entries"`)
	}
	for _, file := range []string{m.WeightsFile, m.StateFile} {
		if file != "" && !fs.ValidPath(file) {
			return errOutside(file)
		}
	}
	if err := errors.Join(checkArrays("weight", m.Weights), checkArrays("state", m.State), checkNames("entry point", m.EntryNames())); err != nil {
		return err
	}
	if axes := Axes(m.Weights); len(axes) > 0 {
		return fmt.Errorf("a weight has the named axis %q", axes[0])
	}
	for _, a := range m.State {
		if len(a.Fill) == 0 && (m.StateFile == "" || len(Axes([]Array{a})) > 0) {
			return fmt.Errorf(`state %q needs a "fill", or else a fixed shape and a "state_file"`, a.Name)
		}
	}
	for i := range m.Entries {
		if err := m.checkEntry(&m.Entries[i]); err != nil {
			return fmt.Errorf("entry point %q: %w", m.Entries[i].Name, err)
		}
	}
	return nil
}

func (m *Manifest) checkEntry(e *Entry) error {
	if err := errors.Join(checkArrays("input", e.Inputs), checkArrays("result", e.Results)); err != nil {
		return err
	}
	if e.Stateful && len(m.State) == 0 {
		return errors.New("it is stateful, and the model has no state")
	}
	if len(e.Programs) == 0 {
		return errors.New("it has no program")
	}
	axes := slices.Sorted(slices.Values(Axes(slices.Concat(e.Inputs, m.StateOf(e), e.Results))))
	for _, p := range e.Programs {
		if !fs.ValidPath(p.File) {
			return errOutside(p.File)
		}
		if !slices.Equal(axes, slices.Sorted(maps.Keys(p.Sizes))) || slices.ContainsFunc(axes, func(axis string) bool { return p.Sizes[axis] < 1 }) {
			return fmt.Errorf("%s needs a size of 1 or more for each of the axes %q, and has %v", p.File, axes, p.Sizes)
		}
	}
	return e.checkBatch()
}

func (e *Entry) checkBatch() error {
	if e.Batch == "" {
		return nil
	}
	if e.Stateful || !slices.Contains(Axes(e.Inputs), e.Batch) || !e.Pads(e.Batch) {
		return fmt.Errorf(`"batch" is %q, which needs an entry point without state whose inputs have that axis and fill values`, e.Batch)
	}
	for i, a := range slices.Concat(e.Inputs, e.Results) {
		d := a.Position(e.Batch)
		if d < 0 && i >= len(e.Inputs) || d >= 0 && slices.Contains(a.Shape[d+1:], a.Shape[d]) {
			return fmt.Errorf(`"batch" is %q, and %q is %v, which must have that axis once`, e.Batch, a.Name, a)
		}
	}
	return nil
}

func errOutside(file string) error {
	return fmt.Errorf("%q is not the path of a file in the folder", file)
}

func checkArrays(kind string, arrays []Array) error {
	for _, a := range arrays {
		if a.Type.Size() == 0 {
			return fmt.Errorf("%s %q cannot have the type %v", kind, a.Name, a.Type)
		}
		if kind != "result" && slices.Contains(a.Shape, Dim{Size: -1}) {
			return fmt.Errorf("%s %q has a dimension of null, which only a result may have", kind, a.Name)
		}
	}
	return checkNames(kind, Names(arrays))
}

func checkNames(kind string, names []string) error {
	seen := map[string]bool{}
	for i, name := range names {
		if name == "" {
			return fmt.Errorf("%s %d has no name", kind, i)
		}
		if seen[name] {
			return fmt.Errorf("more than one %s has the name %q", kind, name)
		}
		seen[name] = true
	}
	return nil
}
