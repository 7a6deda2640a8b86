package interpret

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// What whole kernels compute is tested in package compiler, after each pass.

func TestCodeThatCannotFinishIsAnError(t *testing.T) {
	array := func(extent int) *ir.Var { return &ir.Var{T: ir.I64, Kind: ir.Array, Extent: ir.Index(extent)} }
	small, endless := array(2), &ir.Func{}
	endless.Body = []ir.Stmt{&ir.Call{Func: endless}}
	for want, body := range map[string][]ir.Stmt{
		"it takes too long":         {&ir.Loop{}},
		"its calls nest more than":  endless.Body,
		"it needs more than":        {&ir.Declare{Var: array(1 << 40)}},
		"outside all memory":        {&ir.Declare{Var: small}, &ir.Store{Base: small, Index: ir.Index(2), Value: ir.Index(0)}},
		"a kernel cannot use a map": {&ir.Refusal{Cause: new("a kernel cannot use a map")}},
		"k.go:7: x[i] fails":        {&ir.Check{Index: ir.Index(-1), Limit: ir.Index(3), Site: &manifest.Site{File: "k.go", Line: 7, Code: "x[i]"}}},
	} {
		_, err := New(100_000).Call(&ir.Func{Body: body})
		assert.ErrorContains(t, err, want)
	}
}

func TestAFrozenTableKeepsWhatItPointsTo(t *testing.T) {
	table := &ir.Var{Name: "rows", T: ir.Addr, Kind: ir.Table, Extent: ir.Index(2)}
	row := &ir.Var{T: ir.F32, Kind: ir.Array, Extent: ir.Index(2)}
	m := New(100)
	_, err := m.Call(&ir.Func{Body: []ir.Stmt{
		&ir.Declare{Var: row},
		&ir.Store{Base: row, Index: ir.Index(1), Value: ir.Float(ir.F32, 2.5)},
		&ir.Store{Base: table, Index: ir.Index(1), Value: ir.AddressOf(row, ir.Index(1))},
	}})
	require.NoError(t, err)
	m.Freeze(table)
	assert.Equal(t, ir.Nil, table.Values[0])
	assert.Equal(t, ir.Float(ir.F32, 2.5), ir.Read(ir.Locate(ir.F32, table.Values[1])))
}
