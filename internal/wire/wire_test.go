package wire_test

import (
	"errors"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/xlacall/xlacall/internal/wire"
)

func fields(message []byte) ([]wire.Field, error) {
	var all []wire.Field
	err := wire.Read(message, func(f wire.Field) error {
		all = append(all, f)
		return nil
	})
	return all, err
}

func TestKnownEncodings(t *testing.T) {
	var m wire.Message
	require.Equal(t, wire.Message{0x08, 0x96, 0x01}, m.Int(1, 150))
	require.Equal(t, wire.Message{0x12, 2, 'h', 'i'}, m.Text(2, "hi"))
	require.Equal(t, wire.Message{0x22, 3, 3, 0x8e, 0x02}, m.Ints(4, []int64{3, 270}))
	require.Equal(t, wire.Message{0x21, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f}, m.Double(4, 1))
	require.Equal(t, wire.Message{0x1a, 4, 0x20, 1, 0x28, 1}, m.Bytes(3, m.Int(4, 1).Int(5, 1)))
}

func TestRoundTrip(t *testing.T) {
	got, err := fields(wire.Message{}.Int(1, -1).Bool(2, true).Double(300, -2.5).Text(4, "é").
		Ints(5, []int64{math.MinInt64, 0}).Int(5, 7))
	require.NoError(t, err)
	require.Len(t, got, 6)
	require.Equal(t, int64(-1), got[0].Int())
	require.True(t, got[1].Bool())
	require.Equal(t, 300, got[2].Number)
	require.Equal(t, -2.5, got[2].Double())
	require.Equal(t, "é", got[3].Text())

	ints, err := got[4].AppendInts(nil)
	require.NoError(t, err)
	ints, err = got[5].AppendInts(ints)
	require.NoError(t, err)
	require.Equal(t, []int64{math.MinInt64, 0, 7}, ints)

	_, err = got[2].AppendInts(nil)
	require.ErrorIs(t, err, wire.ErrMalformed)
}

func TestMalformed(t *testing.T) {
	for name, message := range map[string][]byte{
		"field zero":      {0x00, 0x01},
		"cut tag":         {0x80},
		"cut varint":      {0x08, 0x80},
		"cut double":      {0x09, 1, 2, 3},
		"cut float":       {0x0d, 1},
		"cut bytes":       {0x0a, 5, 1},
		"enormous length": {0x0a, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01},
		"group":           {0x0b, 0x0c},
	} {
		_, err := fields(message)
		require.ErrorIs(t, err, wire.ErrMalformed, name)
	}
}

func TestReadStopsAtTheVisitorsError(t *testing.T) {
	stop, calls := errors.New("stop"), 0
	err := wire.Read(wire.Message{}.Int(1, 1).Int(2, 2), func(wire.Field) error {
		calls++
		return stop
	})
	require.ErrorIs(t, err, stop)
	require.Equal(t, 1, calls)
}

// FuzzRead checks that writing the fields read, and reading them again, changes nothing.
func FuzzRead(f *testing.F) {
	f.Add([]byte(wire.Message{}.Int(1, -1).Double(2, 1).Text(3, "abc").Ints(4, []int64{1, 300})))
	f.Fuzz(func(t *testing.T, message []byte) {
		all, err := fields(message)
		if err != nil {
			require.ErrorIs(t, err, wire.ErrMalformed)
			return
		}
		var again wire.Message
		var kept []wire.Field
		for _, field := range all {
			_, _ = field.AppendInts(nil)
			switch field.Type {
			case protowire.VarintType:
				again, kept = again.Int(field.Number, field.Int()), append(kept, field)
			case protowire.BytesType:
				again, kept = again.Bytes(field.Number, field.Bytes()), append(kept, field)
			}
		}
		reread, err := fields(again)
		require.NoError(t, err)
		require.Equal(t, kept, reread)
	})
}

func TestTrimZeros(t *testing.T) {
	message := []byte(wire.Message{}.Bytes(1, []byte{0, 0}).Int(2, 0))
	require.Equal(t, message, wire.TrimZeros(append(message, 0, 0, 0)))
	require.Equal(t, message, wire.TrimZeros(message))
	require.Error(t, wire.Check(wire.TrimZeros(message[:3])))
}
