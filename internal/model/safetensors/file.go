package safetensors

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// file is an open file whose header has been read.
type file struct {
	fs.File
	*header
	info fs.FileInfo
}

func open(folder fs.FS, name string) (*file, error) {
	opened, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	f := &file{File: opened}
	if f.info, err = opened.Stat(); err == nil {
		if f.header, err = readHeader(opened, f.info.Size()); err != nil {
			err = status.Errorf(status.DataLoss, "not a whole safetensors file: %w", err)
		}
	}
	if err != nil {
		_ = opened.Close() // The first error is the one to report.
		return nil, err
	}
	return f, nil
}

// part is a tensor of a file, with the names that it is wanted under.
type part struct {
	tensor
	names []string
	elem  dtype.Type // as it is wanted
	data  []byte
}

func (p *part) needsConversion() bool { return types[p.Type] != p.elem }

func (p *part) wantedSize() int64 {
	return p.size() / int64(types[p.Type].Size()) * int64(p.elem.Size())
}

func (t *Tensors) loadFile(ctx context.Context, folder fs.FS, name string, wanted []request, mayMap bool) error {
	f, err := open(folder, name)
	if err != nil {
		return err
	}
	defer f.Close()
	parts, err := f.find(wanted)
	if err != nil {
		return err
	}
	if mayMap {
		t.mapParts(f, parts)
	}
	err = t.read(ctx, f, slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.data != nil || p.size() == 0 }))
	if err = cmp.Or(f.checkUnchanged(), err); err != nil {
		return err
	}
	for _, p := range parts {
		for _, name := range p.names {
			t.Data[name] = p.data
		}
	}
	return nil
}

// find checks the wanted tensors, and returns them in the order of the file.
func (f *file) find(wanted []request) (parts []*part, err error) {
	bySource := map[string]*part{}
	for _, w := range wanted {
		source, err := resolve(w.source, f.tensors, f.ties)
		if err != nil {
			return nil, err
		}
		got := f.tensors[source]
		if from := types[got.Type]; from != w.Type && converter(from, w.Type) == nil || !slices.Equal(got.Shape, w.Dims) {
			return nil, status.Invalidf("tensor %q is %.20s%v, and the model was exported for %v%v", w.Name, strings.ToLower(got.Type), got.Shape, w.Type, w.Dims)
		}
		p := bySource[source]
		if p == nil {
			p = &part{tensor: got, elem: w.Type}
			bySource[source], parts = p, append(parts, p)
		} else if p.elem != w.Type {
			return nil, status.Invalidf("tensor %q is tied to %q, and the model was exported for %v and %v", w.Name, p.names[0], w.Type, p.elem)
		}
		p.names = append(p.names, w.Name)
	}
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(a.start(), b.start()) })
	return parts, nil
}

// mapParts gives data to the parts that can serve where they lie, unless the file cannot be mapped.
func (t *Tensors) mapParts(f *file, parts []*part) {
	mappable := func(p *part) bool { return p.size() > 0 && p.start()%hostmem.Alignment == 0 && !p.needsConversion() }
	onDisk, ok := f.File.(*os.File)
	if !ok || !slices.ContainsFunc(parts, mappable) {
		return
	}
	mapping, err := syscall.Mmap(int(onDisk.Fd()), 0, int(f.info.Size()), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return
	}
	t.regions = append(t.regions, mapping)
	for _, p := range parts {
		if mappable(p) {
			p.data = mapping[p.start():][:p.size():p.size()]
		}
	}
}

// checkUnchanged refuses a file that was written to since it was opened, since what was read may mix two versions.
func (f *file) checkUnchanged() error {
	now, err := f.Stat()
	if err == nil && (now.Size() != f.info.Size() || !now.ModTime().Equal(f.info.ModTime())) {
		return status.Errorf(status.Aborted, "the file changed while it was being read: load it again once it is written")
	}
	return err
}
