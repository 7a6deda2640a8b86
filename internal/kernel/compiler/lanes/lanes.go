// Package lanes plans a form of a kernel in which each lane of a vector is one member, whatever loops and branches
// the member has. Its values stay in registers, and its arrays are interleaved with those of the other lanes.
//
// The form reads its operands' rows from transposed tiles, and writes results only once a block of members is done. So
// it need not handle a failed check or a rare branch: it gives the block up, and the ordinary entry does it.
package lanes

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

const (
	vectorBytes = 32
	// mostStack is the bytes that one member's arrays may take on the stack.
	mostStack = 16 << 10
	// mostStatements bounds the C compiler's time.
	mostStatements = 6000
)

// Plan is the form for one entry.
type Plan struct {
	Entry *ir.Entry
	// Width is the number of lanes.
	Width int
	// Main is the work of one member, whose elements are the first of each buffer.
	Main *Form
	// Tiles has the buffers that are transposed. Such an operand's is skipped if the members share it, unless it is true.
	Tiles map[*ir.Var]bool
	// Gain is the condition, on the entry's arguments, that the form is the faster one.
	Gain ir.Expr

	escaped map[*ir.Var]bool
	// varying has the memory that may differ between lanes.
	varying map[memory]bool
	forms   map[string]*Form
	changed bool
}

// memory is the scalars of one type in an array, or with a nil base, in all whose address is taken.
type memory struct {
	base *ir.Var
	t    ir.Type
}

type obstacleError string

func (e obstacleError) Error() string { return string(e) }

func obstacle(format string, args ...any) obstacleError {
	return obstacleError(fmt.Sprintf(format, args...))
}

// For returns the plan for a kernel's entry, or why it has none. The plan has its own copy of the code.
func For(e *ir.Entry) (p *Plan, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case obstacleError:
			p, err = nil, r
		default:
			panic(r)
		}
	}()
	p = &Plan{
		Entry: e, Tiles: map[*ir.Var]bool{}, escaped: map[*ir.Var]bool{}, varying: map[memory]bool{}, forms: map[string]*Form{},
	}
	if e.Recurses || e.Links {
		return nil, obstacle("it is recursive, or reads a table of pointers")
	}
	first := &ir.Copier{}
	first.Bind(e.Loop.Var, ir.Index(0))
	body := e.Loop.Body
	if len(body) > 0 {
		if _, resets := body[0].(*ir.Release); resets {
			body = body[1:]
		}
	}
	p.Main = p.newForm(&ir.Func{Name: e.Name, Pos: e.Pos, Body: first.Body(body)})
	p.findEscapes()
	for _, arg := range e.Args {
		if arg.Count != nil && (arg.Written != nil || arg.Step == nil || p.escaped[arg.Data]) {
			p.Tiles[arg.Data] = true
			p.varying[p.memoryOf(arg.Data, nil)] = true
		}
	}
	for p.changed = true; p.changed; {
		p.changed = false
		p.Main.analyze()
	}
	p.Width = p.chooseWidth()
	return p, nil
}

func (p *Plan) isBatched(base *ir.Var) bool {
	for _, arg := range p.Entry.Args {
		if arg.Data == base {
			return arg.Count != nil
		}
	}
	return false
}

// Interleaved reports whether each element of a base is there once for each lane.
func (p *Plan) Interleaved(base *ir.Var) bool {
	return base.Kind == ir.Array || base.Kind == ir.Memory || p.Tiles[base]
}

func (p *Plan) findEscapes() {
	var find func(e ir.Expr, used bool)
	find = func(e ir.Expr, used bool) {
		if address := ir.As(e, ir.Address); address != nil {
			base := address.Args[0].(*ir.Var)
			if p.escaped[base] = p.escaped[base] || !used; base.Kind != ir.Array && !p.isBatched(base) {
				panic(obstacle("it takes the address of %s", base.Name))
			}
		}
		_, load := e.(*ir.Load)
		for _, child := range ir.Children(e) {
			find(child, load)
		}
	}
	for s := range ir.Statements(p.Main.Func.Body) {
		_, move := s.(*ir.Move)
		store, _ := s.(*ir.Store)
		for _, e := range ir.Operands(s) {
			find(*e, move || store != nil && e == &store.Index)
		}
	}
}

func (p *Plan) memoryOf(base *ir.Var, index ir.Expr) memory {
	m := memory{ir.BaseOf(base, index), base.T}
	if m.base.Kind == ir.Memory || p.escaped[m.base] {
		m.base = nil
	}
	return m
}

// chooseWidth fills a vector with the floats that most of the work is on.
func (p *Plan) chooseWidth() int {
	counts, statements, stack := map[int]int{}, 0, uint64(0)
	p.Main.each(map[*Form]bool{}, func(f *Form, s ir.Stmt) {
		statements++
		if d, ok := s.(*ir.Declare); ok && !d.InArena {
			stack += d.Var.Extent.(ir.Const).Bits * uint64(d.Var.T.Size())
		}
		ir.VisitOperands(s, func(e ir.Expr) {
			if _, op := e.(*ir.Op); op && e.Type() != ir.Bool && f.Varies(e) {
				counts[e.Type().Size()]++
			}
		})
	})
	switch {
	case statements > mostStatements:
		panic(obstacle("it is too long"))
	case stack > mostStack:
		panic(obstacle("its arrays are too large"))
	case counts[8] > counts[4]:
		return vectorBytes / 8
	}
	return vectorBytes / 4
}
