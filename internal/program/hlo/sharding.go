package hlo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/wire"
)

// Fields of HloModuleProto and of OpSharding, and the kinds of OpSharding.
const (
	moduleOutput, moduleParams = 12, 14

	fieldKind, fieldTiles, fieldDevices, fieldTuple = 1, 3, 4, 5
	fieldReplicatesLast, fieldLastKinds             = 6, 8
	fieldIotaDims, fieldIotaOrder                   = 9, 10

	kindReplicated, kindMaximal, kindTuple, kindTiled = 0, 1, 2, 3
)

var errMalformed = errors.New("the sharding is malformed")

// PJRT does not say how arguments and results are split among partitions, but the optimized module does.

// Sharding is that of one array. The zero value gives every partition the whole array.
type Sharding struct {
	kind                                int64
	tiles, devices, iotaDims, iotaOrder []int64
	// lastKinds says what the dimensions of tiles that are past the array's own mean.
	lastKinds []int64
	tuple     [][]byte
}

// ReadShardings returns the shardings that a module records for its parameters and results.
func ReadShardings(module []byte) (params, results []Sharding, err error) {
	var paramMessages, resultMessages [][]byte
	err = wire.Read(module, func(f wire.Field) error {
		switch f.Number {
		case moduleParams:
			paramMessages = append(paramMessages, f.Bytes())
		case moduleOutput:
			resultMessages = [][]byte{f.Bytes()}
		}
		return nil
	})
	if err == nil {
		params, err = parseAll(paramMessages)
	}
	if err == nil {
		results, err = parseAll(resultMessages)
	}
	if len(results) == 1 && results[0].kind == kindTuple {
		results, err = parseAll(results[0].tuple)
	}
	return params, results, err
}

func parseAll(messages [][]byte) ([]Sharding, error) {
	shardings := make([]Sharding, len(messages))
	for i, message := range messages {
		if err := wire.Read(message, shardings[i].set); err != nil {
			return nil, err
		}
	}
	return shardings, nil
}

func (s *Sharding) set(f wire.Field) (err error) {
	switch f.Number {
	case fieldKind:
		s.kind = f.Int()
	case fieldTiles:
		s.tiles, err = f.AppendInts(s.tiles)
	case fieldDevices:
		s.devices, err = f.AppendInts(s.devices)
	case fieldTuple:
		s.tuple = append(s.tuple, f.Bytes())
	case fieldReplicatesLast:
		if f.Bool() {
			s.lastKinds = append(s.lastKinds, kindReplicated)
		}
	case fieldLastKinds:
		s.lastKinds, err = f.AppendInts(s.lastKinds)
	case fieldIotaDims:
		s.iotaDims, err = f.AppendInts(s.iotaDims)
	case fieldIotaOrder:
		s.iotaOrder, err = f.AppendInts(s.iotaOrder)
	}
	return err
}

// Holder returns the one partition that has the array, if the others have nothing of it.
func (s Sharding) Holder() (partition int, ok bool) {
	if s.kind != kindMaximal || len(s.devices) != 1 {
		return 0, false
	}
	return int(s.devices[0]), true
}

// Grid returns the number of tiles along each axis of an array, and the coordinates of each partition's
// tile. Those are nil for a partition that holds nothing of value.
func (s Sharding) Grid(rank, partitions int) (tiles []int, coordinates [][]int, err error) {
	tiles, coordinates = slices.Repeat([]int{1}, rank), make([][]int, partitions)
	switch {
	case s.kind == kindReplicated || s.kind == kindMaximal:
		for p := range coordinates {
			if s.kind == kindReplicated || slices.Contains(s.devices, int64(p)) {
				coordinates[p] = make([]int, rank)
			}
		}
		return tiles, coordinates, nil
	case s.kind != kindTiled || slices.ContainsFunc(s.lastKinds, func(kind int64) bool { return kind != kindReplicated }):
		return nil, nil, errors.New("it is sharded manually, or in part unreduced, so its shards do not make up one array")
	}

	devices := s.devices
	if devices == nil {
		devices = transposedIota(s.iotaDims, s.iotaOrder, partitions)
	}
	if len(s.tiles) != rank+len(s.lastKinds) || !hasProduct(s.tiles, partitions) || len(devices) != partitions {
		return nil, nil, fmt.Errorf("%w: it has %v tiles, for rank %d and %d partitions", errMalformed, s.tiles, rank, partitions)
	}
	for axis := range tiles {
		tiles[axis] = int(s.tiles[axis])
	}
	for position, p := range devices {
		if p < 0 || p >= int64(partitions) || coordinates[p] != nil {
			return nil, nil, fmt.Errorf("%w: its devices are %v", errMalformed, devices)
		}
		coordinates[p] = unravel(position, s.tiles)[:rank]
	}
	return tiles, coordinates, nil
}

// transposedIota is numpy.arange(n).reshape(dims).transpose(order).ravel(), or nil if that is an error.
func transposedIota(dims, order []int64, n int) []int64 {
	if len(order) != len(dims) || !hasProduct(dims, n) {
		return nil
	}
	sizes, strides := make([]int64, len(dims)), make([]int64, len(dims))
	for i, axis := range order {
		if axis < 0 || axis >= int64(len(dims)) {
			return nil
		}
		sizes[i], strides[i] = dims[axis], 1
		for _, size := range dims[axis+1:] {
			strides[i] *= size
		}
	}
	values := make([]int64, n)
	for position := range values {
		for axis, i := range unravel(position, sizes) {
			values[position] += int64(i) * strides[axis]
		}
	}
	return values
}

func hasProduct(factors []int64, product int) bool {
	rest := int64(product)
	for _, factor := range factors {
		if factor < 1 || rest%factor != 0 {
			return false
		}
		rest /= factor
	}
	return rest == 1
}

func unravel(position int, dims []int64) []int {
	index := make([]int, len(dims))
	for axis, size := range slices.Backward(dims) {
		index[axis], position = position%int(size), position/int(size)
	}
	return index
}
