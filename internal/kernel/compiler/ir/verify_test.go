package ir

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVerify(t *testing.T) {
	n, x := &Var{Name: "n", T: I64}, &Var{Name: "x", T: F32, Mutable: true}
	array, end := &Var{Name: "array", T: F32, Kind: Array, Extent: Index(4)}, &Label{Name: "end"}
	i, one, callee := &Var{Name: "i", T: I64}, Float(F32, 1), &Func{Name: "g", Params: []*Var{{T: I64}}}
	declare := &Declare{Var: array}
	check := func(body ...Stmt) error {
		return (&Program{Funcs: []*Func{{Name: "f", Params: []*Var{n}, Body: body}}}).Verify()
	}
	assert.NoError(t, check(declare, Let(x, one), &Block{Label: end, Body: []Stmt{&For{Var: i, Lo: Index(0), Hi: n, Body: []Stmt{
		&Check{Index: i, Limit: array.Extent}, &Store{Base: array, Index: i, Value: x}, Set(x, New(Add, x, one)),
		&Call{Func: callee, Args: []Expr{i}}, When(New(Gt, x, one), &Exit{Label: end}),
	}}}}))

	for want, body := range map[string][]Stmt{
		"x is out of scope":                            {When(True, Let(x, one)), Let(i, To(I64, x))},
		"i is out of scope":                            {&For{Var: i, Lo: n, Hi: n}, &Check{Index: i, Limit: n}},
		"x is defined twice":                           {Let(x, one), Let(x, one)},
		"n is set, but is out of scope or not mutable": {Set(n, Index(1))},
		"x is a f32, and gets a i64":                   {Let(x, n)},
		"the label end is out of scope":                {&Block{Label: end}, &Exit{Label: end}},
		"a i64 is stored in array, which holds f32":    {declare, &Store{Base: array, Index: n, Value: n}},
		"array is indexed by a f32":                    {declare, Let(x, &Load{array, one})},
		"a check compares f32 with i64":                {&Check{Index: one, Limit: n}},
		"a call does not fit g":                        {&Call{Func: callee, Args: []Expr{one}}},
		"a condition is a i64":                         {When(n)},
		"the bounds of i have other types":             {&For{Var: i, Lo: one, Hi: n}},
		"add mixes types":                              {Let(x, &Op{Code: Add, T: F32, Args: []Expr{one, n}})},
		"add has 1 arguments":                          {Let(x, &Op{Code: Add, T: F32, Args: []Expr{one}})},
		"add does not give a f32":                      {Let(x, &Op{Code: Add, T: F32, Args: []Expr{n, n}})},
		"sqrt does not take a i64":                     {Let(i, &Op{Code: Sqrt, T: I64, Args: []Expr{n}})},
	} {
		assert.EqualError(t, check(body...), "in f: "+want)
	}
}
