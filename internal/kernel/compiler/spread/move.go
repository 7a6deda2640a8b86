package spread

import "github.com/xlacall/xlacall/internal/kernel/compiler/ir"

// move returns the marked form of a copy or a clear, or nil if it is short or its two sides may overlap.
func move(m *ir.Move) []ir.Stmt {
	const bytesPerOperation = 4
	named := func(base *ir.Var) bool { return base.Kind == ir.Buffer || base.Kind == ir.Array }
	if _, fixed := m.Count.(ir.Const); fixed || !named(m.To) || m.From != nil && (!named(m.From) || m.From == m.To) {
		return nil
	}
	spread := &ir.Spread{From: &ir.Var{Name: "from", T: ir.I64}, To: &ir.Var{Name: "to", T: ir.I64}, Light: true}
	spread.Work = ir.New(ir.Mul, count(spread.From, spread.To), ir.Float(ir.F32, float64(m.To.T.Size())/bytesPerOperation))
	part := *m
	part.ToIndex, part.FromIndex = ir.New(ir.Add, m.ToIndex, spread.From), ir.New(ir.Add, m.FromIndex, spread.From)
	part.Count = ir.New(ir.Sub, spread.To, spread.From)
	return []ir.Stmt{ir.Let(spread.From, ir.Index(0)), ir.Let(spread.To, m.Count), &ir.Block{Label: &ir.Label{Name: "spread"}, Body: []ir.Stmt{&part}, Spread: spread}}
}

// markMoves marks those outside all loops. Beside loops that the cores share, they would take much of the time.
func markMoves(body []ir.Stmt) (result []ir.Stmt) {
	for _, s := range body {
		if m, ok := s.(*ir.Move); ok && !ir.Mentions([]ir.Stmt{m}, isLoad) {
			if marked := move(m); marked != nil {
				result = append(result, marked...)
				continue
			}
		}
		if !ir.IsLoop(s) {
			for _, inner := range ir.Bodies(s) {
				*inner = markMoves(*inner)
			}
		}
		result = append(result, s)
	}
	return result
}

// isLoad finds an index that one part could change under another.
func isLoad(e ir.Expr) bool {
	_, ok := e.(*ir.Load)
	return ok
}
