package hlo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/wire"
)

func tiled(tiles ...int64) wire.Message {
	return wire.Message{}.Int(fieldKind, kindTiled).Ints(fieldTiles, tiles)
}

var transposed = tiled(2, 2).Ints(fieldIotaDims, []int64{2, 2}).Ints(fieldIotaOrder, []int64{1, 0})

func grid(t *testing.T, message wire.Message) ([]int, [][]int, error) {
	params, _, err := ReadShardings(wire.Message{}.Bytes(moduleParams, message))
	require.NoError(t, err)
	return params[0].Grid(2, 4)
}

func TestGrid(t *testing.T) {
	for _, c := range []struct {
		message     wire.Message
		tiles       []int
		coordinates [][]int
	}{
		{nil, []int{1, 1}, [][]int{{0, 0}, {0, 0}, {0, 0}, {0, 0}}},
		{wire.Message{}.Int(fieldKind, kindMaximal).Ints(fieldDevices, []int64{2}), []int{1, 1}, [][]int{nil, nil, {0, 0}, nil}},
		{transposed, []int{2, 2}, [][]int{{0, 0}, {1, 0}, {0, 1}, {1, 1}}},
		{tiled(1, 2, 2).Ints(fieldDevices, []int64{3, 0, 1, 2}).Bool(fieldReplicatesLast, true), []int{1, 2}, [][]int{{0, 0}, {0, 1}, {0, 1}, {0, 0}}},
	} {
		tiles, coordinates, err := grid(t, c.message)
		require.NoError(t, err)
		assert.Equal(t, c.tiles, tiles)
		assert.Equal(t, c.coordinates, coordinates)
	}
}

func TestRefusals(t *testing.T) {
	_, _, err := grid(t, wire.Message{}.Int(fieldKind, 4))
	assert.ErrorContains(t, err, "manually")
	for _, message := range []wire.Message{tiled(2, 2), tiled(4), tiled(2, 2).Ints(fieldDevices, []int64{0, 1, 1, 2})} {
		_, _, err := grid(t, message)
		assert.ErrorIs(t, err, errMalformed)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(wire.Message{}.Bytes(moduleParams, transposed)))
	f.Add([]byte(wire.Message{}.Bytes(moduleOutput, wire.Message{}.Int(fieldKind, kindTuple).Bytes(fieldTuple, transposed))))
	f.Fuzz(func(t *testing.T, module []byte) {
		params, results, _ := ReadShardings(module)
		for _, s := range append(params, results...) {
			tiles, coordinates, _ := s.Grid(2, 4)
			for _, coordinate := range coordinates {
				for axis, i := range coordinate {
					require.Less(t, i, tiles[axis])
				}
			}
		}
	})
}
