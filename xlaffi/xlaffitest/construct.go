package xlaffitest

import (
	"context"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// Construct calls a constructor from [xlaffi.DefineConstructor] as Python would, and returns the value, which is
// then the caller's to close. The operands' memory has become junk by then, so a value that kept some of it shows
// that when it is used. Like [Run], it returns the value along with a fault that the harness finds.
func Construct[T any](ctx context.Context, constructor *xlaffi.Handler, config Config, operands ...Array) (T, error) {
	var built *execution.Value
	keeper := foreign.Keeper(func(v execution.Value) uint64 {
		built = &v
		return 0
	})
	config.Options = append(slices.Clone(config.Options), execution.ValueOption[pjrt.RunOption](execution.Value{Key: foreign.KeeperKey, Go: keeper}))
	_, err := Run(ctx, constructor, config, operands...)
	var zero T
	switch {
	case built == nil && err == nil:
		return zero, pjrt.Errorf(pjrt.InvalidArgument, "xlaffitest: construct: %s was not made by DefineConstructor", constructor.Name())
	case built == nil, built.Go == nil:
		return zero, err
	}
	value, ok := built.Go.(T)
	if !ok {
		return zero, pjrt.Errorf(pjrt.InvalidArgument, "xlaffitest: construct: %s builds a %T, not a %v", constructor.Name(), built.Go, reflect.TypeFor[T]())
	}
	return value, err
}
