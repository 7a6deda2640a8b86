package model

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
)

// entry is an entry point, which fits a call's inputs to one of its programs.
type entry struct {
	*manifest.Entry
	state []manifest.Array
	axes  []string
	// pads says for each axis whether inputs may be shorter than the program's.
	pads []bool
	// programs has the smallest first.
	programs    []*program
	resultNames []string
	// batchAxis is the position in axes of the one that calls are joined along, or -1.
	batchAxis int
	// batcher is nil if they are not joined.
	batcher *batcher
	// These are options for its runs, and zero where there is nothing to do.
	needCallbacks, observe pjrt.RunOption
	// used says that it has been called.
	used atomic.Bool
}

// unset is the extent of an axis that no input has.
const unset = -1

func newEntry(m *manifest.Manifest, described *manifest.Entry, c *config, folder fs.FS) (*entry, error) {
	e := &entry{Entry: described, state: m.StateOf(described), resultNames: manifest.Names(described.Results)}
	e.axes = manifest.Axes(slices.Concat(e.Inputs, e.state, e.Results))
	for _, axis := range e.axes {
		e.pads = append(e.pads, e.Pads(axis))
	}
	for _, described := range e.Programs {
		code, err := fs.ReadFile(folder, described.File)
		if err != nil {
			return nil, fmt.Errorf("entry point %q: %w", e.Name, err)
		}
		p := &program{Program: described, entry: e, code: code}
		for _, axis := range e.axes {
			p.sizes = append(p.sizes, p.Sizes[axis])
		}
		if e.Stateful {
			p.digest = sha256.Sum256(code)
		}
		e.programs = append(e.programs, p)
	}
	slices.SortStableFunc(e.programs, func(a, b *program) int { return cmp.Compare(volume(a.sizes), volume(b.sizes)) })
	if e.observe = c.observeHandlers(e.Name); len(e.CallbackNames) > 0 {
		e.needCallbacks = execution.NewOption[pjrt.RunOption](e.checkCallbacks)
	}
	if e.batchAxis = slices.Index(e.axes, e.Batch); e.batchAxis >= 0 && !c.noBatching {
		e.batcher = new(batcher)
		e.findFamilies()
	}
	return e, nil
}

func (e *entry) findFamilies() {
	families := map[string][]*program{}
	key := func(p *program) string { return fmt.Sprint(p.sizes[:e.batchAxis], p.sizes[e.batchAxis+1:]) }
	for _, p := range e.programs {
		families[key(p)] = append(families[key(p)], p)
	}
	for _, p := range e.programs {
		p.family = families[key(p)]
	}
}

func volume(sizes []int) float64 {
	product := 1.0
	for _, size := range sizes {
		product *= float64(size)
	}
	return product
}

// measure checks the inputs, and returns their extent along each axis.
func (e *entry) measure(inputs Inputs) ([]int, error) {
	if err := e.checkNames(inputs); err != nil {
		return nil, err
	}
	extents := slices.Repeat([]int{unset}, len(e.axes))
	for _, want := range e.Inputs {
		got := inputs[want.Name]
		dims := got.Dims()
		if got.Type() != want.Type || !slices.EqualFunc(dims, want.Shape, func(size int, d manifest.Dim) bool { return d.Axis != "" || size == d.Size }) {
			return nil, invalidf("input %q: expected %v, got %v", want.Name, want, got)
		}
		for i, d := range want.Shape {
			if d.Axis == "" {
				continue
			}
			extent := &extents[slices.Index(e.axes, d.Axis)]
			if *extent != unset && *extent != dims[i] {
				return nil, invalidf("input %q: expected %v with %s=%d, as in %q, got %v", want.Name, want, d.Axis, *extent, e.firstWith(d), got)
			}
			*extent = dims[i]
		}
	}
	return extents, nil
}

func (e *entry) firstWith(d manifest.Dim) string {
	return e.Inputs[slices.IndexFunc(e.Inputs, func(a manifest.Array) bool { return slices.Contains(a.Shape, d) })].Name
}

func (e *entry) checkNames(inputs Inputs) error {
	missing := slices.IndexFunc(e.Inputs, func(a manifest.Array) bool { return inputs[a.Name] == nil })
	if missing < 0 && len(inputs) == len(e.Inputs) {
		return nil
	}
	names := manifest.Names(e.Inputs)
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(names, name) {
			return errName("input", name, names)
		}
	}
	return invalidf("input %q is missing or nil; the names are %q", names[missing], names)
}

// choose returns the smallest program that fits the extents and has the sizes of a session's state.
func (e *entry) choose(extents []int, stateSizes map[string]int) (*program, error) {
	for _, p := range e.programs {
		if e.fits(p, extents, stateSizes) {
			return p, nil
		}
	}
	return nil, e.explainMisfit(extents, stateSizes)
}

func (e *entry) fits(p *program, extents []int, stateSizes map[string]int) bool {
	for i, size := range p.sizes {
		if fixed, ok := stateSizes[e.axes[i]]; ok && size != fixed || !e.holds(i, size, extents[i]) {
			return false
		}
	}
	return true
}

// holds reports whether a program with that size along an axis takes inputs of that extent.
func (e *entry) holds(axis, size, extent int) bool {
	return extent == unset || extent == size || extent < size && e.pads[axis]
}

func (e *entry) explainMisfit(extents []int, stateSizes map[string]int) error {
	exported := e.Sizes()
	var wanted []string
	for i, axis := range e.axes {
		sizes, extent := exported[axis], extents[i]
		source := "the exported sizes are " + fmt.Sprint(sizes)
		if fixed, ok := stateSizes[axis]; ok {
			if !slices.Contains(sizes, fixed) {
				return invalidf("the session has %s=%d, and %s", axis, fixed, source)
			}
			sizes, source = []int{fixed}, fmt.Sprintf("the session has %s=%d", axis, fixed)
		}
		if extent > slices.Max(sizes) {
			return invalidf("the inputs have %s=%d, which is too large: %s", axis, extent, source)
		}
		if !slices.ContainsFunc(sizes, func(size int) bool { return e.holds(i, size, extent) }) {
			return invalidf("the inputs have %s=%d, and %s: to have them padded, export each with a fill value", axis, extent, source)
		}
		if extent != unset {
			wanted = append(wanted, fmt.Sprintf("%s=%d", axis, extent))
		}
	}
	return invalidf("no program was exported for the combination %s", strings.Join(wanted, ", "))
}

// isPadded reports whether inputs of these extents are shorter than the program's.
func (p *program) isPadded(extents []int) bool {
	return !slices.EqualFunc(extents, p.sizes, func(extent, size int) bool { return extent == unset || extent == size })
}

// pad returns the inputs at the program's sizes.
func (p *program) pad(inputs Inputs) (Inputs, error) {
	padded := make(Inputs, len(inputs))
	for _, want := range p.entry.Inputs {
		got, dims := inputs[want.Name], want.Dims(p.Sizes)
		if slices.Equal(got.Dims(), dims) {
			padded[want.Name] = got
			continue
		}
		whole, err := filled(want, p.Sizes)
		if err == nil {
			got, err = got.RowMajor()
		}
		if err != nil {
			return nil, errInput(want.Name, err)
		}
		hostmem.Paste(whole.Bytes(), whole.ByteStrides(), got.Bytes(), got.Dims())
		padded[want.Name] = whole
	}
	return padded, nil
}

// filled returns an array at those sizes whose elements all have the fill value.
func filled(a manifest.Array, sizes map[string]int) (*pjrt.HostArray, error) {
	array, err := pjrt.NewHostArray(a.Type, a.Dims(sizes)...)
	if err != nil || !slices.ContainsFunc(a.Fill, func(b byte) bool { return b != 0 }) {
		return array, err
	}
	data := array.Bytes()
	for n := copy(data, a.Fill); n < len(data); n *= 2 {
		copy(data[n:], data[:n])
	}
	hostmem.Normalize(data, a.Type)
	return array, nil
}

// cut returns a view of a result with the extents of the inputs, from that row of the batch on.
func (e *entry) cut(result *pjrt.HostArray, described manifest.Array, extents []int, row int) (*pjrt.HostArray, error) {
	dims, strides, offset := result.Dims(), result.ByteStrides(), 0
	for i, d := range described.Shape {
		if axis := slices.Index(e.axes, d.Axis); axis >= 0 && extents[axis] != unset {
			dims[i] = extents[axis]
		}
	}
	if row > 0 && result.Len() > 0 {
		offset = row * strides[described.Position(e.Batch)]
	}
	return result.WithStrides(offset, dims, strides)
}
