package safetensors

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/xlacall/xlacall/internal/model/jsonfile"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

const fillerPrefix = "__filler__."

// Want names a tensor, and says what it must be.
type Want struct {
	Name string
	Type dtype.Type
	Dims []int
}

// Tensors is loaded tensors, in memory outside Go's heap that is freed by the last Release.
type Tensors struct {
	// Data has the bytes of each tensor that was wanted. They start at a multiple of 64 bytes, and must
	// not be written.
	Data map[string][]byte

	regions [][]byte
	users   atomic.Int64
}

// Retain adds a user, who must call Release.
func (t *Tensors) Retain() { t.users.Add(1) }

// Release ends one use. [Load] counts as the first.
func (t *Tensors) Release() {
	if t.users.Add(-1) == 0 {
		for _, region := range t.regions {
			_ = syscall.Munmap(region) // It fails only for memory that is not mapped.
		}
	}
}

// Load reads tensors from a file, or if its name ends in .json, from the shards that it is the index of. Other tensors
// are ignored. Tied ones share their bytes. One of another type is converted, if [converter] can and its values fit.
func Load(ctx context.Context, folder fs.FS, name string, wanted []Want) (*Tensors, error) {
	return load(ctx, folder, name, wanted, false)
}

// Map is [Load], except that a tensor that can serve where it lies in an operating system's file is mapped.
func Map(ctx context.Context, folder fs.FS, name string, wanted []Want) (*Tensors, error) {
	return load(ctx, folder, name, wanted, true)
}

func load(ctx context.Context, folder fs.FS, name string, wanted []Want, mayMap bool) (*Tensors, error) {
	shards, err := findShards(folder, name, wanted)
	if err != nil {
		return nil, err
	}
	t := &Tensors{Data: map[string][]byte{}}
	t.Retain()
	for _, shard := range slices.Sorted(maps.Keys(shards)) {
		if err := t.loadFile(ctx, folder, shard, shards[shard], mayMap); err != nil {
			t.Release()
			return nil, fmt.Errorf("%s: %w", shard, err)
		}
	}
	return t, nil
}

// Names returns the sorted names of the tensors that a file or an index offers, less the exporter's filler.
func Names(folder fs.FS, name string) ([]string, error) {
	if isIndex(name) {
		var i index
		if err := jsonfile.Read(folder, name, &i); err != nil {
			return nil, err
		}
		return offered(i.Files, i.Ties), nil
	}
	f, err := open(folder, name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer f.Close()
	return offered(f.tensors, f.ties), nil
}

func offered[T any](stored map[string]T, t ties) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(stored)), maps.Keys(t))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, err := resolve(name, stored, t)
		return err != nil || strings.HasPrefix(name, fillerPrefix)
	})
}

// index says which shard has each tensor.
type index struct {
	Files map[string]string `json:"weight_map"`
	Ties  ties              `json:"metadata"`
}

func isIndex(name string) bool { return path.Ext(name) == ".json" }

// request is a wanted tensor, and the name to look for in a file.
type request struct {
	Want
	source string
}

func findShards(folder fs.FS, name string, wanted []Want) (map[string][]request, error) {
	shards := map[string][]request{}
	if !isIndex(name) {
		for _, w := range wanted {
			shards[name] = append(shards[name], request{w, w.Name})
		}
		return shards, nil
	}
	var i index
	if err := jsonfile.Read(folder, name, &i); err != nil {
		return nil, err
	}
	for _, w := range wanted {
		source, err := resolve(w.Name, i.Files, i.Ties)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		file := i.Files[source]
		if !fs.ValidPath(file) {
			return nil, status.Invalidf("%s: the shard %q is not the path of a file in its folder", name, file)
		}
		file = path.Join(path.Dir(name), file)
		shards[file] = append(shards[file], request{w, source})
	}
	return shards, nil
}

// errMissing shows first the names that differ only by a prefix, such as "transformer.".
func errMissing(name string, present []string) error {
	const shown = 5
	near := slices.DeleteFunc(slices.Clone(present), func(other string) bool {
		return !strings.HasSuffix(other, "."+name) && !strings.HasSuffix(name, "."+other)
	})
	if len(near) == 0 {
		near = present
	}
	return status.Errorf(status.NotFound, "there is no tensor %q; it has %s, such as %.100q", name, status.Count(len(present), "tensor"), near[:min(len(near), shown)])
}
