// Package kernels has the Go handlers whose calls are timed. Each adds a step to its operand, so that the
// result of a chain shows that every call was made. Their C++ twins are in peers/handlers.cc.
package kernels

import "github.com/xlacall/xlacall/xlaffi"

type (
	arg    = xlaffi.Arg[float32]
	result = xlaffi.Result[float32]
)

// Tenant is the user data of the handler go_tenant.
type Tenant struct{ Step float32 }

// TenantType carries a Tenant.
var TenantType = xlaffi.NewType[*Tenant]("benchmarks.Tenant")

// Handlers has all of them.
var Handlers = []*xlaffi.Handler{
	Shift("go_shift"),
	compiledShiftHandler,
	xlaffi.DefineStateful("go_stateful", newState, stateful, xlaffi.WritesAll()),
	xlaffi.DefineStateful("go_tenant", newState, forTenant, xlaffi.WritesAll()),
	xlaffi.Define("go_wide", wide, xlaffi.WritesAll()),
	xlaffi.Define("go_variadic", variadic, xlaffi.WritesAll()),
}

func add(y, x []float32, step float32) {
	for i, v := range x {
		y[i] = v + step
	}
}

type shiftParams struct {
	X    arg
	Y    result
	Step float32 `xla:"step"`
}

// Shift defines a handler with one operand, one result and one attribute.
func Shift(name string) *xlaffi.Handler { return xlaffi.Define(name, shift, xlaffi.WritesAll()) }

func shift(_ xlaffi.Call, p shiftParams) error {
	add(p.Y.Data(), p.X.Data(), p.Step)
	return nil
}

type state struct {
	Step float32 `xla:"step"`
}

func newState(attrs state) (*state, error) { return &attrs, nil }

type plainParams struct {
	X arg
	Y result
}

func stateful(_ xlaffi.Call, s *state, p plainParams) error {
	add(p.Y.Data(), p.X.Data(), s.Step)
	return nil
}

func forTenant(c xlaffi.Call, s *state, p plainParams) error {
	tenant, err := TenantType.Require(c)
	if err != nil {
		return err
	}
	add(p.Y.Data(), p.X.Data(), s.Step+tenant.Step)
	return nil
}

type wideParams struct {
	X, B1, B2, B3, B4, B5, B6, B7, B8, B9, B10, B11, B12, B13, B14, B15 arg

	Y  result
	A0 float32 `xla:"a0"`
	A1 float32 `xla:"a1"`
	A2 float32 `xla:"a2"`
	A3 float32 `xla:"a3"`
	A4 float32 `xla:"a4"`
	A5 float32 `xla:"a5"`
	A6 float32 `xla:"a6"`
	A7 float32 `xla:"a7"`
}

func wide(_ xlaffi.Call, p wideParams) error {
	firsts := p.B1.Data()[0] + p.B2.Data()[0] + p.B3.Data()[0] + p.B4.Data()[0] + p.B5.Data()[0] +
		p.B6.Data()[0] + p.B7.Data()[0] + p.B8.Data()[0] + p.B9.Data()[0] + p.B10.Data()[0] +
		p.B11.Data()[0] + p.B12.Data()[0] + p.B13.Data()[0] + p.B14.Data()[0] + p.B15.Data()[0]
	add(p.Y.Data(), p.X.Data(), p.A0+p.A1+p.A2+p.A3+p.A4+p.A5+p.A6+p.A7+firsts)
	return nil
}

type variadicParams struct {
	X    arg
	Rest []xlaffi.AnyArg
	Y    result
}

func variadic(_ xlaffi.Call, p variadicParams) error {
	var firsts float32
	for _, b := range p.Rest {
		values, err := xlaffi.View[float32](b.AnyBuffer)
		if err != nil {
			return err
		}
		firsts += values[0]
	}
	add(p.Y.Data(), p.X.Data(), firsts)
	return nil
}
