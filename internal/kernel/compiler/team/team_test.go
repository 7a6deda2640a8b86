package team

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// What a team computes is checked on the GPU, in tests/gpukernels. Here are the loops that it must leave alone.
func TestWhichLoopsAreShared(t *testing.T) {
	n, i, outer := &ir.Var{Name: "n", T: ir.I64}, &ir.Var{Name: "i", T: ir.I64}, &ir.Label{Name: "break"}
	x, y := &ir.Var{Name: "x", T: ir.F32, Kind: ir.Buffer}, &ir.Var{Name: "y", T: ir.F32, Kind: ir.Buffer, Distinct: true}
	local, sum := &ir.Var{Name: "local", T: ir.F32, Kind: ir.Array}, &ir.Var{Name: "sum", T: ir.F32, Mutable: true}
	at := func(base *ir.Var, index ir.Expr) ir.Expr { return &ir.Load{Base: base, Index: index} }
	store := func(base *ir.Var, index, value ir.Expr) ir.Stmt {
		return &ir.Store{Base: base, Index: index, Value: value}
	}
	line := func(stride, constant int) ir.Expr {
		return ir.New(ir.Add, ir.New(ir.Mul, i, ir.Index(stride)), ir.Index(constant))
	}
	v := at(x, i)
	add := ir.Set(sum, ir.New(ir.Add, sum, v))

	for name, c := range map[string]struct {
		body        []ir.Stmt
		exact, fast bool
	}{
		"its own element":           {[]ir.Stmt{store(y, i, ir.New(ir.Add, at(y, i), v))}, true, true},
		"its own pair":              {[]ir.Stmt{store(y, line(2, 0), v), store(y, line(2, 1), v)}, true, true},
		"backwards":                 {[]ir.Stmt{store(y, ir.New(ir.Sub, n, i), v)}, true, true},
		"a maximum":                 {[]ir.Stmt{ir.Set(sum, ir.New(ir.Max, v, sum))}, true, true},
		"a sum":                     {[]ir.Stmt{add}, false, true},
		"a maximum by comparison":   {[]ir.Stmt{ir.When(ir.New(ir.Gt, v, sum), ir.Set(sum, v))}, false, true},
		"pairs that overlap":        {body: []ir.Stmt{store(y, line(2, 0), v), store(y, line(2, 2), v)}},
		"the previous element":      {body: []ir.Stmt{store(y, i, at(y, line(1, -1)))}},
		"an element at a distance":  {[]ir.Stmt{store(y, i, at(y, ir.New(ir.Add, i, n)))}, true, true},
		"one element":               {body: []ir.Stmt{store(y, n, v)}},
		"an index from data":        {body: []ir.Stmt{store(y, ir.To(ir.I64, v), v)}},
		"an index that wraps":       {body: []ir.Stmt{store(y, ir.To(ir.I64, ir.To(ir.U8, i)), v)}},
		"an outer array":            {body: []ir.Stmt{store(local, i, v)}},
		"a running sum":             {body: []ir.Stmt{add, store(y, i, sum)}},
		"a sum that counts twice":   {body: []ir.Stmt{ir.Set(sum, ir.New(ir.Add, sum, sum))}},
		"a sum that changes sign":   {body: []ir.Stmt{ir.Set(sum, ir.New(ir.Sub, v, sum))}},
		"a sum and a maximum":       {body: []ir.Stmt{add, ir.Set(sum, ir.New(ir.Max, v, sum))}},
		"the last value":            {body: []ir.Stmt{ir.Set(sum, v)}},
		"a break":                   {body: []ir.Stmt{store(y, i, v), ir.When(ir.New(ir.Gt, v, at(x, n)), &ir.Exit{Label: outer})}},
		"an atomic of all the rows": {body: []ir.Stmt{&ir.Store{Base: y, Index: i, Value: v, Atomic: ir.Add}}},
	} {
		for fast, want := range map[bool]bool{false: c.exact, true: c.fast} {
			members := &ir.For{Var: &ir.Var{T: ir.I64}, Lo: ir.Index(0), Hi: n, Body: []ir.Stmt{&ir.Block{Label: outer, Body: []ir.Stmt{&ir.For{Var: i, Lo: ir.Index(0), Hi: n, Body: c.body}}}}}
			assert.Equal(t, want, Entry(&ir.Entry{Body: []ir.Stmt{members}, Loop: members, Fast: fast}) != nil, "%s, fast=%v", name, fast)
		}
	}
}
