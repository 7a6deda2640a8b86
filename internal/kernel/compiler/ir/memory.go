package ir

// Lowering gives each pointer and slice an address. Wherever folding learns which memory that lies in, an access
// goes to that base by an index, which is the form that the later passes can reason about.

// Nil is the address of nothing.
var Nil = Zero(Addr)

var memories = func() (all [Raw + 1]*Var) {
	for t := range all {
		all[t] = &Var{Name: "memory", T: Type(t), Kind: Memory}
	}
	return all
}()

// AddressOf returns the address of a base's element.
func AddressOf(base *Var, index Expr) Expr {
	return &Op{Code: Address, T: Addr, Args: []Expr{base, index}}
}

// Plus returns an address that is so many bytes further on.
func Plus(address Expr, bytes int) Expr { return New(Offset, address, Index(bytes)) }

// Locate returns the base and the index by which to reach a t at an address.
func Locate(t Type, address Expr) (base *Var, index Expr) {
	if known := As(address, Address); known != nil && known.Args[0].Type() == t {
		return known.Args[0].(*Var), known.Args[1]
	}
	return memories[t], address
}

// Relocate is [Locate] for an access whose index may have been simplified.
func Relocate(base *Var, index Expr) (*Var, Expr) {
	if base.Kind == Memory {
		return Locate(base.T, index)
	}
	return base, index
}

// Cell returns the base and the byte at which an access lies, if they are known.
func Cell(base *Var, index Expr) (in *Var, offset int, ok bool) {
	if known := As(index, Address); known != nil && base.Kind == Memory {
		base, index = known.Args[0].(*Var), known.Args[1]
	}
	c, constant := index.(Const)
	return base, int(c.Int()) * base.T.Size(), constant && base.Kind != Memory && Within(c, base.Extent)
}

// Read returns a load, or the value itself if it is in a table.
func Read(base *Var, index Expr) Expr {
	base, index = Relocate(base, index)
	table, offset, ok := Cell(base, index)
	switch {
	case !ok || table.Values == nil:
		return &Load{base, index}
	case table.T != Raw:
		return table.Values[offset/table.T.Size()]
	}
	if word, ok := table.Values[offset/8].(Const); ok {
		return FromMemory(base.T, word.Bits>>(offset%8*8))
	}
	return table.Values[offset/8]
}

// advanced returns a known address plus count*size bytes, or nil.
func advanced(address, count Expr, size int64) Expr {
	known := As(address, Address)
	if known == nil || size%int64(known.Args[0].Type().Size()) != 0 {
		return nil
	}
	base := known.Args[0].(*Var)
	return AddressOf(base, New(Add, known.Args[1], New(Mul, count, Int(I64, size/int64(base.T.Size())))))
}

func foldOffset(op *Op) Expr {
	address, bytes := op.Args[0], op.Args[1].(Const)
	if inner := As(address, Offset); inner != nil {
		return New(Offset, inner.Args[0], New(Add, inner.Args[1], bytes))
	}
	if bytes.Bits == 0 {
		return address
	}
	return advanced(address, Index(1), bytes.Int())
}

func foldElement(op *Op) Expr {
	if op.Args[1] == Index(0) {
		return op.Args[0]
	}
	return advanced(op.Args[0], op.Args[1], op.Args[2].(Const).Int())
}

func foldIsNil(op *Op) Expr {
	if _, derived := op.Args[0].(*Op); derived && As(op.Args[0], Unknown) == nil && As(op.Args[0], Select) == nil {
		return False
	}
	return nil
}

// foldAddresses decides whether two addresses are equal. A buffer may be nil, or overlap another.
func foldAddresses(op *Op) Expr {
	x, y := As(op.Args[0], Address), As(op.Args[1], Address)
	own := func(address *Op) bool { return address != nil && address.Args[0].(*Var).Kind != Buffer }
	switch {
	case op.Code != Eq && op.Code != Ne:
	case x != nil && y != nil && x.Args[0] == y.Args[0]:
		return New(op.Code, x.Args[1], y.Args[1])
	case own(x) && (own(y) || op.Args[1] == Nil), own(y) && op.Args[0] == Nil:
		return Truth(op.Code == Ne)
	}
	return nil
}

// BaseOf returns the memory that an access is known to go to, or else its Memory.
func BaseOf(base *Var, index Expr) *Var {
	if known := As(index, Address); known != nil && base.Kind == Memory {
		return known.Args[0].(*Var)
	}
	return base
}

// Location returns the address that an access goes to.
func Location(base *Var, index Expr) Expr {
	if base.Kind == Memory {
		return index
	}
	return AddressOf(base, index)
}

// ElementAt returns the base and the index of one of count elements that start at an address.
func ElementAt(t Type, start, index, count Expr) (*Var, Expr) {
	return Locate(t, New(Element, start, index, Index(t.Size()), count))
}
