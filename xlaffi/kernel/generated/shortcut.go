package generated

import (
	"reflect"
	"unsafe"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/kernel/runner"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/xlaffi"
)

// planShortcuts lets a kernel's small calls stay in C. There is a field of the params struct for each parameter.
func (p *Package) planShortcuts(h *xlaffi.Handler, fn *runner.Function, fields []reflect.StructField) {
	if h.Err() != nil || !fn.MayStayInC() {
		return
	}
	execution.ShortcutsExist.Store(true)
	seal.Open[handler.Spec](h).Compiled.PlanShortcut = func(params unsafe.Pointer) *handler.Shortcut {
		j := runner.NewJob(fn, nil, p.variables)
		defer j.Release()
		for i := range fields {
			addField(j, &fn.Params[i], unsafe.Add(params, fields[i].Offset), fields[i].Type)
		}
		shortcut := j.Shortcut()
		if shortcut == nil {
			return nil
		}
		for i, param := range fn.Params {
			if param.Role == manifest.Operand || param.Role == manifest.Result {
				shortcut.Args[i].Field = unsafe.Add(params, fields[i].Offset)
			}
		}
		shortcut.Watched = p.constants.watched()
		return shortcut
	}
}

// watched returns all that check compares, pinned. c may be nil, and has been checked.
func (c *constants) watched() []handler.Watched {
	if c == nil {
		return nil
	}
	c.pinOnce.Do(func() {
		for _, v := range c.variables {
			for i, now := range v.memory {
				if len(now) > 0 {
					c.pinner.Pin(&now[0])
					c.pinner.Pin(&v.saved[i][0])
					c.pinned = append(c.pinned, handler.Watched{Now: now, Saved: v.saved[i]})
				}
			}
		}
	})
	return c.pinned
}
