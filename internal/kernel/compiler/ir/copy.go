package ir

import (
	"maps"
	"slices"
)

// Copier copies code, with new variables and labels for those that the code defines.
type Copier struct {
	// Outer, if it is set, gives what stands for any other variable. For a base, that may be its address.
	Outer func(*Var) Expr
	// Callee, if it is set, gives the function to call in the place of one.
	Callee func(*Func) *Func

	values map[*Var]Expr
	labels map[*Label]*Label
}

// Bind has e stand for v.
func (c *Copier) Bind(v *Var, e Expr) {
	if c.values == nil {
		c.values, c.labels = map[*Var]Expr{}, map[*Label]*Label{}
	}
	c.values[v] = e
}

// Define returns a new variable, which stands for v from now on.
func (c *Copier) Define(v *Var) *Var {
	if v == nil {
		return nil
	}
	own := *v
	if own.Below = nil; v.Extent != nil {
		own.Extent = c.Expr(v.Extent)
	}
	c.Bind(v, &own)
	return &own
}

// DefineAll is Define for each variable.
func (c *Copier) DefineAll(vars []*Var) (own []*Var) {
	for _, v := range vars {
		own = append(own, c.Define(v))
	}
	return own
}

// Expr returns a copy of e.
func (c *Copier) Expr(e Expr) Expr {
	switch e := e.(type) {
	case *Var:
		if value := c.values[e]; value != nil {
			return value
		} else if c.Outer != nil {
			return c.Outer(e)
		}
	case *Load:
		return Read(c.Access(e.Base, e.Index))
	case *Op:
		if e.Code == Address {
			return Location(c.Access(e.Args[0].(*Var), e.Args[1]))
		}
		return Fold(WithChildren(e, c.Expr).(*Op))
	}
	return e
}

// Exprs returns a copy of each expression.
func (c *Copier) Exprs(exprs []Expr) (own []Expr) {
	for _, e := range exprs {
		own = append(own, c.Expr(e))
	}
	return own
}

// Access returns a copy of a base and an index.
func (c *Copier) Access(base *Var, index Expr) (*Var, Expr) {
	start, index := c.Expr(base), c.Expr(index)
	if own, ok := start.(*Var); ok && own.Kind != Scalar {
		return Relocate(own, index)
	}
	return ElementAt(base.T, start, index, c.Expr(base.Extent))
}

// Body returns a copy of the statements.
func (c *Copier) Body(body []Stmt) (own []Stmt) {
	for _, s := range body {
		own = append(own, c.statement(s))
	}
	return own
}

// Func returns a copy of f, but for its body and its results, which fill gives it. So a function can call itself.
func (c *Copier) Func(f *Func) (own *Func, fill func()) {
	own = new(*f)
	own.Params, own.Targets = c.DefineAll(f.Params), maps.Clone(f.Targets)
	return own, func() {
		for tag, target := range f.Targets {
			own.Targets[tag] = c.Callee(target)
		}
		own.Body = c.Body(f.Body)
		own.Results = c.Exprs(f.Results)
	}
}

func (c *Copier) statement(s Stmt) Stmt {
	switch s := s.(type) {
	case *Assign:
		own := *s
		if own.Value = c.Expr(s.Value); s.Define {
			own.Var = c.Define(s.Var)
		} else {
			own.Var = c.Expr(s.Var).(*Var)
		}
		return &own
	case *Declare:
		own := *s
		own.Var = c.Define(s.Var)
		return &own
	case *Mark:
		return &Mark{s.stmt, c.Define(s.Var)}
	case *Release:
		return &Release{s.stmt, c.Expr(s.Mark)}
	case *Store:
		own := *s
		own.Base, own.Index = c.Access(s.Base, s.Index)
		own.Value, own.Old = c.Expr(s.Value), c.Define(s.Old)
		return &own
	case *Move:
		own := *s
		own.Count = c.Expr(s.Count)
		if own.To, own.ToIndex = c.Access(s.To, s.ToIndex); s.From != nil {
			own.From, own.FromIndex = c.Access(s.From, s.FromIndex)
		}
		return &own
	case *Check:
		return &Check{s.stmt, c.Expr(s.Index), c.Expr(s.Limit), s.Site}
	case *Call:
		own := *s
		if own.Args, own.Results = c.Exprs(s.Args), c.DefineAll(s.Results); c.Callee != nil {
			own.Func = c.Callee(s.Func)
		}
		return &own
	case *If:
		return &If{s.stmt, c.Expr(s.Cond), c.Body(s.Then), c.Body(s.Else), s.Rare}
	case *Block:
		c.Bind(nil, nil)
		c.labels[s.Label] = new(*s.Label)
		return &Block{s.stmt, c.labels[s.Label], c.Body(s.Body), s.Note, c.spread(s.Spread)}
	case *Exit:
		if label := c.labels[s.Label]; label != nil {
			return &Exit{s.stmt, label}
		}
	case *Loop:
		own := *s
		own.Body = c.Body(s.Body)
		return &own
	case *For:
		own := *s
		own.Lo, own.Hi, own.Steps, own.Var = c.Expr(s.Lo), c.Expr(s.Hi), slices.Clone(s.Steps), c.Define(s.Var)
		if s.Distance != nil {
			own.Distance = c.Expr(s.Distance)
		}
		own.Body = c.Body(s.Body)
		return &own
	}
	return s
}
