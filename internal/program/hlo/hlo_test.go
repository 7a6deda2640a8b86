package hlo_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/internal/wire"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// These tests build messages by field number. Those of package pjrt read what XLA itself writes.

var none wire.Message

func array(t dtype.Type, dims ...int64) wire.Message { return none.Int(2, int64(t)).Ints(3, dims) }

func sample() wire.Message {
	tiled := array(dtype.F32, 2, 3).Bytes(5, none.Ints(1, []int64{0, 1}).Bytes(6, none.Ints(1, []int64{8, 128})))
	bounded := array(dtype.S32, 4, 5).Ints(6, []int64{0, 1})
	results := none.Int(2, int64(hlo.Tuple)).Bytes(4, bounded).Bytes(4, array(dtype.Token))
	entry := none.Text(1, "main").Int(5, 7).
		Bytes(2, none.Text(2, "custom-call").Text(28, "scale").Int(77, 4).Ints(36, []int64{1, 2})).
		Bytes(2, none.Text(2, "all-reduce-start").Ints(38, []int64{3}).
			Bytes(87, none.Bytes(1, none.Ints(1, []int64{0, 3})))).
		Bytes(2, none.Text(2, "send").Bool(47, true))
	return none.Text(1, "m").Int(6, 7).Bytes(3, entry).
		Bytes(4, none.Bytes(1, tiled).Bytes(1, array(dtype.Pred)).Bytes(2, results)).
		Bytes(8, none.Bytes(1, none.Ints(1, []int64{1}).Int(2, 1).Int(4, 2))).
		Bytes(18, none.Bytes(1, none))
}

func TestRead(t *testing.T) {
	inner, err := hlo.Unwrap(none.Bytes(1, sample()).Bytes(2, none.Int(4, 1)))
	require.NoError(t, err)
	m, err := hlo.Read(inner)
	require.NoError(t, err)

	require.Equal(t, "m", m.Name)
	require.Equal(t, []hlo.Shape{
		{Type: dtype.F32, Dims: []int{2, 3}, MinorToMajor: []int{0, 1}, Tiles: [][]int{{8, 128}}},
		{Type: dtype.Pred},
	}, m.Params)
	require.Equal(t, []hlo.Shape{
		{Type: dtype.S32, Dims: []int{4, 5}, Dynamic: []bool{false, true}},
		{Type: dtype.Token},
	}, m.Results)
	require.Equal(t, []hlo.Alias{{Param: 1, Result: 1, Must: true}}, m.Aliases)
	require.Equal(t, []int{0, 1}, m.Donatable)
	require.Equal(t, []hlo.Computation{{ID: 7, Name: "main", Instructions: []hlo.Instruction{
		{Opcode: "custom-call", Target: "scale", Typed: true, Operands: []int{1, 2}},
		{Opcode: "all-reduce-start", Callees: []int{3}, Peers: []int{0, 3}},
		{Opcode: "send", HostTransfer: true},
	}}}, m.Computations)

	var collective []bool
	for in := range m.Instructions {
		collective = append(collective, in.IsCollective())
	}
	require.Equal(t, []bool{false, true, false}, collective)
}

func TestReadRefuses(t *testing.T) {
	deep := array(dtype.F32)
	for range 1100 {
		deep = none.Bytes(4, deep)
	}
	for want, message := range map[string]wire.Message{
		"no signature":     none.Text(1, "m"),
		"cut short":        sample()[:20],
		"nest more than":   sample().Bytes(4, none.Bytes(1, deep)),
		"parameter 9 of 2": sample().Bytes(18, none.Bytes(1, none.Int(1, 9))),
	} {
		_, err := hlo.Read(message)
		require.ErrorContains(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample()))
	f.Fuzz(func(t *testing.T, message []byte) {
		m, err := hlo.Read(message)
		if err != nil {
			return
		}
		for _, param := range m.Donatable {
			require.Less(t, param, len(m.Params))
		}
		for _, shape := range m.Params {
			require.Contains(t, []int{0, len(shape.Dims)}, len(shape.Dynamic))
		}
	})
}
