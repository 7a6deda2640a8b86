package xlaffi_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

func TestUpdateBuildsOnEarlierOptions(t *testing.T) {
	path := xlaffi.NewType[string]("update.Path")
	add := func(s string) pjrt.RunOption {
		return path.Update(func(previous string) (string, error) { return previous + s, nil })
	}
	run := func(opts ...pjrt.RunOption) (got string, err error) {
		h := xlaffi.Define("path", func(c xlaffi.Call, _ struct{}) (err error) {
			got, err = path.Require(c)
			return err
		})
		_, err = xlaffitest.Run(t.Context(), h, xlaffitest.Config{Options: opts})
		return got, err
	}
	for want, opts := range map[string][]pjrt.RunOption{
		"ab": {add("a"), add("b")},
		"xb": {add("a"), path.With("x"), add("b")},
	} {
		got, err := run(opts...)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := run(path.Update(func(string) (string, error) { return "", io.EOF }))
	require.ErrorIs(t, err, io.EOF)
	_, err = run(path.Update(nil))
	require.ErrorContains(t, err, "nil pointer")
	_, err = run((*xlaffi.Type[string])(nil).Update(nil))
	assert.ErrorContains(t, err, "not made by NewType")
}

func TestUpdateLeavesTheEarlierValueAlone(t *testing.T) {
	list, table := xlaffi.NewType[[]int]("update.List"), xlaffi.NewType[map[string]int]("update.Table")
	sharedList, sharedTable := []int{1, 2, 3}, map[string]int{"a": 1}
	h := xlaffi.Define("both", func(c xlaffi.Call, _ struct{}) error {
		gotList, _ := list.Get(c)
		gotTable, _ := table.Get(c)
		assert.Equal(t, []int{7, 2, 9}, gotList)
		assert.Equal(t, map[string]int{"a": 1, "b": 2}, gotTable)
		return nil
	})
	_, err := xlaffitest.Run(t.Context(), h, xlaffitest.Config{Options: []pjrt.RunOption{
		list.With(sharedList[:2]), table.With(sharedTable),
		list.Update(func(previous []int) ([]int, error) {
			previous[0] = 7
			return append(previous, 9), nil
		}),
		table.Update(func(previous map[string]int) (map[string]int, error) {
			previous["b"] = 2
			return previous, nil
		}),
	}})
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, sharedList)
	assert.Equal(t, map[string]int{"a": 1}, sharedTable)
}
