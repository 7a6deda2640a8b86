package team

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// What a grid computes is checked above the driver, in tests/kernels/calls.
func TestWhichMembersGetAGrid(t *testing.T) {
	n, i, first := &ir.Var{Name: "n", T: ir.I64}, &ir.Var{Name: "i", T: ir.I64}, &ir.Var{Name: "first", T: ir.I64}
	x, y := &ir.Var{Name: "x", T: ir.I64, Kind: ir.Buffer, Distinct: true}, &ir.Var{Name: "y", T: ir.I64, Kind: ir.Buffer, Distinct: true}
	sum := &ir.Var{Name: "sum", T: ir.I64, Mutable: true}
	at := func(base *ir.Var, index ir.Expr) ir.Expr { return &ir.Load{Base: base, Index: index} }
	each := func(body ...ir.Stmt) ir.Stmt { return &ir.For{Var: i, Lo: ir.Index(0), Hi: n, Body: body} }
	set := func(value ir.Expr) ir.Stmt { return &ir.Store{Base: y, Index: i, Value: value} }
	zero := ir.Index(0)

	for name, c := range map[string]struct {
		body []ir.Stmt
		grid bool
	}{
		"one loop":                {[]ir.Stmt{each(set(at(x, i)))}, true},
		"a prefix that reads":     {[]ir.Stmt{ir.Let(first, at(x, zero)), &ir.Check{Index: first, Limit: n}, each(set(first))}, true},
		"an update with a check":  {[]ir.Stmt{each(&ir.Check{Index: at(x, i), Limit: n}, set(ir.New(ir.Add, at(y, i), n)))}, true},
		"a prefix that writes":    {body: []ir.Stmt{&ir.Store{Base: y, Index: zero, Value: n}, each(set(n))}},
		"a result in the prefix":  {body: []ir.Stmt{ir.Let(first, at(y, zero)), each(set(first))}},
		"two loops":               {body: []ir.Stmt{each(set(n)), each(set(at(y, i)))}},
		"a sum":                   {body: []ir.Stmt{ir.Let(sum, zero), each(ir.Set(sum, ir.New(ir.Add, sum, i)), set(n))}},
		"a check of a result":     {body: []ir.Stmt{each(set(ir.New(ir.Add, at(y, i), n)), &ir.Check{Index: at(y, i), Limit: n})}},
		"a check behind a result": {body: []ir.Stmt{each(ir.When(ir.New(ir.Eq, at(y, i), zero), ir.Fail(nil)), set(n))}},
	} {
		members := &ir.For{Var: &ir.Var{T: ir.I64}, Lo: zero, Hi: n, Body: c.body}
		assert.Equal(t, c.grid, Grid(&ir.Entry{Lo: n, Hi: n, Body: []ir.Stmt{members}, Loop: members}) != nil, name)
	}
}
