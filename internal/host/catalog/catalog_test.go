package catalog_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/catalog"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

func define[P any](name string, opts ...xlaffi.Option) *xlaffi.Handler {
	return xlaffi.Define(name, func(xlaffi.Call, P) error { return nil }, opts...)
}

func catalogOf(hs ...*xlaffi.Handler) *catalog.Catalog {
	var c catalog.Catalog
	for _, h := range hs {
		c.Add(seal.Open[handler.Spec](h))
	}
	return &c
}

func TestListHasEachHandlerOnce(t *testing.T) {
	backward := define[struct{}]("backward")
	forward := define[struct{}]("forward", xlaffi.Backward(backward))
	specs, err := catalogOf(forward, backward, forward).List()
	require.NoError(t, err)
	require.Len(t, specs, 2)
	assert.Equal(t, []string{"forward", "backward"}, []string{specs[0].Name, specs[1].Name})
}

func TestListReportsEveryMistake(t *testing.T) {
	_, err := catalogOf().List()
	require.ErrorContains(t, err, "call export.Handlers in an init function")

	_, err = catalogOf(define[int]("odd"), define[struct{}]("f"), define[struct{}]("g", xlaffi.Backward(define[struct{}]("f")))).List()
	require.ErrorContains(t, err, "define odd")
	require.ErrorContains(t, err, "two handlers are named f")
}

type (
	copyParams struct {
		X xlaffi.AnyArg
		Y xlaffi.AnyResult `xla:"like=X,layout=colmajor"`
	}
	echoParams struct{ Attrs xlaffi.Attrs }
	// unprintable panics when it is asked for its text.
	unprintable struct{ error }
)

var declared = catalogOf(
	define[copyParams]("copy"),
	define[struct{}]("nothing"),
	define[echoParams]("echo", xlaffi.ResultShapes(func(p echoParams) ([]pjrt.Shape, error) {
		return nil, pjrt.Errorf(pjrt.Aborted, "%v", p.Attrs)
	})),
	define[struct{}]("unprintable", xlaffi.ResultShapes(func(struct{}) ([]pjrt.Shape, error) { return nil, unprintable{} })),
)

func echo(attribute string) string {
	return fmt.Sprintf(`{"target": "echo", "attrs": {"v": %s}}`, attribute)
}

const copyRequest = `{"target": "copy", "operands": [{"type": "bf16", "dims": [4, 0, 2]}]`

var failures = []struct {
	request string
	code    pjrt.Code
	message string
}{
	{echo(`{"type": "s16", "data": "/v8="}`), pjrt.Aborted, "{v = -2 : i16}"},
	{echo(`{"type": "f32", "array": true, "data": "AACAPwAAwH8="}`), pjrt.Aborted, "{v = dense<[1.0, 0x7FC00000]> : tensor<2xf32>}"},
	{echo(`{"type": "dictionary", "entries": {"s": {"type": "string", "data": "AP8="}}}`), pjrt.Aborted, `{v = {s = "\00\FF"}}`},
	{echo(`{"type": "s16", "data": "AA=="}`), pjrt.InvalidArgument, `"v": a value of type s16 has 2 bytes, and the data has 1`},
	{echo(`{"type": "u8"}`), pjrt.InvalidArgument, "the data has 0"},
	{echo(`{"type": "f16"}`), pjrt.InvalidArgument, `no attributes of type "f16"`},
	{echo(strings.Repeat(`{"type": "dictionary", "entries": {"v": `, 70) + "{}" + strings.Repeat("}}", 70)), pjrt.InvalidArgument, "nested"},
	{`{"target": "absent"}`, pjrt.NotFound, `no handler named "absent"`},
	{`{"target": "unprintable"}`, pjrt.Internal, "panic"},
	{copyRequest, pjrt.InvalidArgument, "malformed request"},
	{copyRequest + `, "results": []}`, pjrt.InvalidArgument, "expected 1 result"},
	{copyRequest + `, "results": [{"type": "real"}]}`, pjrt.InvalidArgument, "result 0: "},
	{`{"target": "copy", "operands": [{"type": "f32", "dims": [-1]}]}`, pjrt.InvalidArgument, "negative dimension"},
}

type reply struct {
	Operands, Results []any
	Code              pjrt.Code
	Error             string
}

func declare(t *testing.T, request string) (r reply) {
	require.NoError(t, json.Unmarshal(declared.Declare([]byte(request)), &r))
	return r
}

func TestDeclare(t *testing.T) {
	assert.JSONEq(t, `{"operands": [], "results": []}`, string(declared.Declare([]byte(`{"target": "nothing", "later": 1}`))))
	assert.JSONEq(t, `{
		"operands": [{"type": "bf16", "dims": [4, 0, 2], "layout": [2, 1, 0]}],
		"results":  [{"type": "bf16", "dims": [4, 0, 2], "layout": [1, 2, 0]}]
	}`, string(declared.Declare([]byte(copyRequest+"}"))))
	for _, f := range failures {
		r := declare(t, f.request)
		assert.Equal(t, f.code, r.Code, f.request)
		assert.Contains(t, r.Error, f.message, f.request)
	}
}

func FuzzDeclare(f *testing.F) {
	f.Add(copyRequest + "}")
	for _, failure := range failures {
		f.Add(failure.request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		r := declare(t, request)
		require.Equal(t, r.Error == "", r.Code == pjrt.OK)
		require.Equal(t, r.Error == "", r.Operands != nil && r.Results != nil)
		if r.Code == pjrt.Internal {
			require.Contains(t, r.Error, "unprintable", "no request causes a panic")
		}
	})
}
