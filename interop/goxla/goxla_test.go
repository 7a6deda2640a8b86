package goxla_test

import (
	"fmt"
	"sync/atomic"
	"testing"

	goxla "github.com/gomlx/go-xla/pjrt"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

type params struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

func (p params) add(amount float32) error {
	for i, v := range p.X.Data() {
		p.Y.Data()[i] = v + amount
	}
	return nil
}

type offset struct{ value float32 }

var (
	bonus      = xlaffi.NewType[float32]("goxla.Bonus")
	openStates atomic.Int32
)

func newOffset(struct{}) (*offset, error) {
	openStates.Add(1)
	return &offset{42}, nil
}

func (*offset) Close() error {
	openStates.Add(-1)
	return nil
}

func addBonus(c xlaffi.Call, p params) error {
	amount, ok := bonus.Get(c)
	if !ok {
		amount = 1
	}
	return p.add(amount)
}

func requireBonus(c xlaffi.Call, p params) error {
	amount, err := bonus.Require(c)
	if err != nil {
		return err
	}
	return p.add(amount)
}

var handlers = []*xlaffi.Handler{
	xlaffi.Define("add_bonus", addBonus),
	xlaffi.Define("add_bonus_later", addBonus, xlaffi.Async()),
	xlaffi.Define("require_bonus", requireBonus),
	xlaffi.DefineStateful("add_offset", newOffset, func(_ xlaffi.Call, o *offset, p params) error { return p.add(o.value) }),
}

// clients returns one of each library, on the same plugin file.
func clients(t *testing.T) (*pjrt.Client, *goxla.Client) {
	ours, err := pjrt.NewClient("cpu")
	require.NoError(t, err)
	require.NoError(t, xlaffi.Register(ours, handlers...))

	plugin, err := goxla.GetPlugin(ours.Plugin().Path())
	require.NoError(t, err)
	theirs, err := plugin.NewClient(nil)
	require.NoError(t, err)

	t.Cleanup(func() {
		require.NoError(t, theirs.Destroy())
		require.NoError(t, ours.Close())
	})
	return ours, theirs
}

func program(target string) []byte {
	return fmt.Appendf(nil, `func.func @main(%%x: tensor<2xf32>) -> tensor<2xf32> {
  %%y = stablehlo.custom_call @%s(%%x) {api_version = 4 : i32} : (tensor<2xf32>) -> tensor<2xf32>
  %%z = stablehlo.add %%y, %%y : tensor<2xf32>
  return %%z : tensor<2xf32>
}`, target)
}

// runWithGoXLA returns twice the target's result for [1 2].
func runWithGoXLA(t *testing.T, client *goxla.Client, target string) ([]float32, error) {
	exe, err := client.Compile().WithStableHLO(program(target)).Done()
	require.NoError(t, err)
	defer func() { require.NoError(t, exe.Destroy()) }()
	x, err := goxla.ArrayToBuffer(client, []float32{1, 2}, 2)
	require.NoError(t, err)
	defer func() { require.NoError(t, x.Destroy()) }()

	results, err := exe.Execute(x).OnDeviceByNum(0).Done()
	if err != nil {
		return nil, err
	}
	defer func() { require.NoError(t, results[0].Destroy()) }()
	values, _, err := goxla.BufferToArray[float32](results[0])
	return values, err
}

// A program that go-xla itself compiles and runs can call the handlers too.
func TestHandlersRunAfterOurClientIsClosed(t *testing.T) {
	ours, theirs := clients(t)
	require.NoError(t, ours.Close())
	for target, want := range map[string][]float32{"add_bonus": {4, 6}, "add_bonus_later": {4, 6}, "add_offset": {86, 88}} {
		got, err := runWithGoXLA(t, theirs, target)
		require.NoError(t, err, target)
		require.Equal(t, want, got, target)
	}
	require.NoError(t, theirs.Destroy())
	require.Zero(t, openStates.Load())
}

// go-xla attaches no execute context, and the plugin crashes on a lookup without one.
func TestUserDataIsAbsentUnderGoXLA(t *testing.T) {
	ours, theirs := clients(t)
	exe, err := ours.Compile(t.Context(), program("require_bonus"))
	require.NoError(t, err)
	x, err := pjrt.FromSlice(ours, []float32{1, 2}, 2)
	require.NoError(t, err)

	for range 2 {
		results, err := exe.Run(t.Context(), []*pjrt.Buffer{x}, bonus.With(10))
		require.NoError(t, err)
		got, err := pjrt.ToSlice[float32](t.Context(), results[0])
		require.NoError(t, err)
		require.Equal(t, []float32{22, 24}, got)

		_, err = runWithGoXLA(t, theirs, "require_bonus")
		require.ErrorContains(t, err, `require_bonus: the execution has no user data "goxla.Bonus"`)
	}
}
