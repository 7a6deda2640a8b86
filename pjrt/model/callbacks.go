package model

import (
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
)

// bindings is the user data of package callback, which this package must not import: a model may need no handler.
type bindings interface{ BindsCallback(name string) bool }

// checkCallbacks refuses a run that lacks a named callback, which would else fail halfway and lose a session's state.
func (e *entry) checkCallbacks(s *execution.Settings) error {
	var bound bindings
	for _, v := range s.Values {
		if b, ok := v.Go.(bindings); ok {
			bound = b
		}
	}
	for _, name := range e.CallbackNames {
		if bound == nil || !bound.BindsCallback(name) {
			return pjrt.Errorf(pjrt.NotFound, "callback %q is not bound: pass callback.Named for each of %q to Call", name, e.CallbackNames)
		}
	}
	return nil
}
