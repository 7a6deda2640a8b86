package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/catalog"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/xlaffi"
)

type (
	weighParams struct {
		X       xlaffi.Arg[float32] `doc:"the rows"`
		W       xlaffi.AnyArg       `xla:"nograd"`
		Y       xlaffi.Result[float32]
		Gain    float32 `xla:"gain,default=0.5" doc:"a factor"`
		Name    string  `xla:"name"`
		Options struct {
			Axes []int8 `xla:"axes,default=1,2"`
			Fast bool   `xla:"fast"`
		} `xla:"options,optional"`
	}
	weighBackwardParams struct {
		In      []xlaffi.AnyArg
		DX      xlaffi.Result[float32]
		Gain    float32 `xla:"gain,optional"`
		Options struct {
			Fast bool `xla:"fast,default=true"`
		} `xla:"options"`
	}
)

var weigh = define[weighParams]("weigh", xlaffi.Signature("(n),(n)->()"), xlaffi.Doc("Weighs rows."),
	xlaffi.Backward(define[weighBackwardParams]("weigh_backward")), xlaffi.SaveResults())

func TestDescription(t *testing.T) {
	assert.JSONEq(t, `{"doc": "Weighs rows.", "signature": "(n),(n)->()", "batching": "sequential",
		"rules": {"backward": "weigh_backward"}, "saves_results": true, "overloads": [{
		"operands": [{"name": "X", "type": "f32", "doc": "the rows"}, {"name": "W", "nograd": true}],
		"results": [{"name": "Y", "type": "f32"}],
		"attrs": [
			{"name": "gain", "type": "float", "doc": "a factor", "default": {"type": "f32", "array": false, "data": "AAAAPw=="}},
			{"name": "name", "type": "string"},
			{"name": "options", "type": "dictionary", "default": {"type": "dictionary", "array": false, "entries": {
				"axes": {"type": "s8", "array": true, "data": "AQI="}, "fast": {"type": "pred", "array": false, "data": "AA=="}}}}]}]}`,
		string(catalog.Describe(seal.Open[handler.Spec](weigh))))
}

func TestAReplyWorksOutTheRules(t *testing.T) {
	reply := catalogOf(weigh).Declare([]byte(`{"target": "weigh", "rules": true, "attrs": {"name": {"type": "string"}},
		"operands": [{"type": "f32", "dims": [3]}, {"type": "f32", "dims": [5, 3]}]}`))
	assert.JSONEq(t, `{"batch": [5],
		"operands": [{"type": "f32", "dims": [3], "layout": [0], "core": 1, "differentiable": true}, {"type": "f32", "dims": [5, 3], "layout": [1, 0], "core": 1}],
		"results": [{"type": "f32", "dims": [5], "layout": [0], "core": 0, "differentiable": true}],
		"rules": {"backward": {"target": "weigh_backward", "batching": "broadcast_all",
			"operands": [{"type": "f32", "dims": [5, 3]}, {"type": "f32", "dims": [5, 3]}, {"type": "f32", "dims": [5]}, {"type": "f32", "dims": [5]}],
			"results": [{"type": "f32", "dims": [5, 3]}],
			"attrs": {"gain": {"type": "f32", "array": false, "data": "AAAAPw=="},
				"options": {"type": "dictionary", "array": false, "entries": {"fast": {"type": "pred", "array": false, "data": "AA=="}}}}}}}`,
		string(reply))
}

func TestAMistakeIsInTheReplyAndTheLibraryLoads(t *testing.T) {
	c := catalogOf(define[copyParams]("copy", xlaffi.Backward(define[copyParams]("unfit"))))
	_, err := c.List()
	assert.NoError(t, err)
	assert.Contains(t, string(c.Declare([]byte(`{"target": "copy", "operands": [{"type": "f32", "dims": []}]}`))),
		`"mistakes":["the backward handler unfit must take`)
}
