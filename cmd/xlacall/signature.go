package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/hostmem"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// signature is an executable's parameters and results as files have them: whole arrays, and no tokens.
type signature struct{ params, results []slot }

// slot is one parameter or result, and how it is spread over the devices.
type slot struct {
	name string
	// position counts tokens too.
	position int
	// whole is the array of one replica, and shard the part of it on one device.
	whole, shard pjrt.Shape
	replicas     int
	// tiles has the coordinates of each partition's shard, or nil for one that holds none.
	tiles [][]int
}

func namesOf(slots []slot) []string {
	names := make([]string, len(slots))
	for i, s := range slots {
		names[i] = s.name
	}
	return names
}

// stacked is the arrays of all replicas, along a new first axis if there are several.
func (s slot) stacked() pjrt.Shape {
	if s.replicas == 1 {
		return s.whole
	}
	return pjrt.NewShape(s.whole.Type, slices.Concat([]int{s.replicas}, s.whole.Dims)...)
}

func signatureOf(exe *pjrt.Executable, source pjrt.ProgramInfo) (s signature, err error) {
	params, results := make([]hlo.Sharding, len(exe.Params())), make([]hlo.Sharding, len(exe.Results()))
	if exe.Partitions() > 1 {
		module, err := exe.OptimizedProgram()
		if err == nil {
			params, results, err = hlo.ReadShardings(module)
		}
		if err != nil {
			return s, fmt.Errorf("find how the program is sharded: %w", err)
		}
	}
	if s.params, err = slotsOf(exe, "parameter", exe.Params(), source.Params, params); err == nil {
		s.results, err = slotsOf(exe, "result", exe.Results(), source.Results, results)
	}
	return s, err
}

// slotsOf takes the shapes on one device, and those that the program's source states, if it is at hand.
func slotsOf(exe *pjrt.Executable, kind string, shards, stated []pjrt.Shape, shardings []hlo.Sharding) ([]slot, error) {
	var slots []slot
	for i, shard := range shards {
		if shard.Type == dtype.Token {
			continue
		}
		s := slot{position: i, whole: pjrt.NewShape(shard.Type, shard.Dims...), shard: shard, replicas: exe.Replicas()}
		var counts []int
		err := errors.New("the plugin does not say how it is sharded")
		if len(shardings) == len(shards) {
			counts, s.tiles, err = shardings[i].Grid(len(shard.Dims), exe.Partitions())
		}
		for axis, count := range counts {
			s.whole.Dims[axis] *= count
		}
		if err == nil && exe.Partitions() > 1 && len(stated) == len(shards) && !stated[i].Equal(s.whole) {
			err = fmt.Errorf("%v does not divide evenly into shards of %v", stated[i], shard)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %d: %w; run the program from Go, with Executable.RunSharded", kind, i, err)
		}
		slots = append(slots, s)
	}
	return slots, nil
}

// locate returns the byte strides of a device's shard within a row-major array, which is whole or stacked, and
// the offset of its first element.
func (s slot) locate(array *pjrt.HostArray, device int) (offset int, strides []int) {
	if strides = array.ByteStrides(); len(strides) > len(s.whole.Dims) {
		offset, strides = device/len(s.tiles)*strides[0], strides[1:]
	}
	for axis, tile := range s.tiles[device%len(s.tiles)] {
		offset += tile * s.shard.Dims[axis] * strides[axis]
	}
	return offset, strides
}

// split returns a view of the part of array that a device takes.
func (s slot) split(array *pjrt.HostArray, device int) (*pjrt.HostArray, error) {
	if array.Shape().Equal(s.shard) {
		return array, nil
	}
	offset, strides := s.locate(array, device)
	return array.WithStrides(offset, s.shard.Dims, strides)
}

// join downloads a result from the lists that the devices returned.
func (s slot) join(ctx context.Context, lists [][]*pjrt.Buffer) (*pjrt.HostArray, error) {
	if len(lists) == 1 {
		return lists[0][s.position].ToHost(ctx)
	}
	array, err := pjrt.NewHostArray(s.whole.Type, s.stacked().Dims...)
	if err != nil || array.Len() == 0 {
		return array, err
	}
	for device, list := range lists {
		if s.tiles[device%len(s.tiles)] == nil {
			continue
		}
		shard, err := list[s.position].ToHost(ctx)
		if err != nil {
			return nil, err
		}
		if !shard.Shape().Equal(s.shard) {
			return nil, fmt.Errorf("result %d has a dynamic size, so the devices' parts do not make up one array", s.position)
		}
		offset, strides := s.locate(array, device)
		hostmem.Paste(array.Bytes()[offset:], strides, shard.Bytes(), s.shard.Dims)
	}
	return array, nil
}
