package ir

// Spread marks a [Block] that does the iterations of one loop, those from From to below To. Cores may run the block at
// once, each with a part of that range in the two variables. To a pass that ignores the mark it is an ordinary block.
type Spread struct {
	From, To *Var
	// Work is an F32 that estimates the operations of the whole range in scalar code. It is 0 if that must not be split.
	Work Expr
	// Light says that the loop is often done so soon that the call of a function would show.
	Light bool
	// Reductions are the only outer variables that the block changes. Each part may have its own.
	Reductions []Reduction
}

// spread copies a mark. A copy whose range has become constant is no longer marked.
func (c *Copier) spread(s *Spread) *Spread {
	if s == nil {
		return nil
	}
	own := &Spread{Work: c.Expr(s.Work), Light: s.Light}
	own.From, _ = c.Expr(s.From).(*Var)
	if own.To, _ = c.Expr(s.To).(*Var); own.From == nil || own.To == nil {
		return nil
	}
	for _, r := range s.Reductions {
		r.Var = c.Expr(r.Var).(*Var)
		own.Reductions = append(own.Reductions, r)
	}
	return own
}
