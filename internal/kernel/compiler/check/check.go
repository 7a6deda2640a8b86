// Package check matches the parameters of the functions that have directives with those directives, and reports
// what cannot be compiled.
package check

import (
	"errors"
	"go/token"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

type checker struct {
	*source.Program
	Kernels []*Kernel
	errs    []error
}

// Program returns the kernels of p, or an error for each that is wrong.
func Program(p *source.Program) ([]*Kernel, error) {
	c := &checker{Program: p}
	for _, d := range p.Directives {
		// The body of a plain function is for Go's compiler to judge.
		if errs := p.TypeErrors(source.Decl{File: d.File, Node: d.Func}); errs != nil && !d.Plain {
			c.errs = append(c.errs, errs...)
		} else if d.Func.Body == nil && !d.Plain {
			c.errorf(d.Pos, "%s has no body in Go; add the option plain", d.Func.Name)
		} else {
			c.kernel(d)
		}
	}
	return c.Kernels, errors.Join(c.errs...)
}

func (c *checker) errorf(pos token.Pos, format string, args ...any) {
	c.errs = append(c.errs, c.Errorf(pos, format, args...))
}
