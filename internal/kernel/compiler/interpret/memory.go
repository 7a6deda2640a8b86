package interpret

import (
	"encoding/binary"
	"maps"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// object is an array, a buffer or a table. An address has the object's number in its high half.
type object struct {
	base  *ir.Var
	bytes []byte
	// links has the offsets at which addresses are stored.
	links map[int]bool
	start uint64
	// table is the object as constant memory, once it has been asked for.
	table *ir.Var
}

// maxBytes bounds all the memory of a machine, which frees none.
const maxBytes = 1 << 28

func (m *Machine) allocate(base *ir.Var, elements int64) *object {
	if elements > maxBytes || m.allocated+int(elements)*base.T.Size() > maxBytes {
		panic(stop("it needs more than %d MiB", maxBytes>>20))
	}
	m.allocated += int(elements) * base.T.Size()
	o := &object{base: base, bytes: make([]byte, int(elements)*base.T.Size()), start: uint64(len(m.objects)+1) << 32}
	m.objects = append(m.objects, o)
	return o
}

// Buffer returns the address of new memory that is these bytes.
func (m *Machine) Buffer(bytes []byte) ir.Const {
	o := m.allocate(&ir.Var{Name: "buffer", T: ir.Raw}, 0)
	o.bytes = bytes
	return ir.Const{T: ir.Addr, Bits: o.start}
}

// find returns the object that has size bytes at an address, and their offset.
func (m *Machine) find(address uint64, size int) (*object, int) {
	number, offset := int(address>>32)-1, int(uint32(address))
	if number < 0 || number >= len(m.objects) || offset+size > len(m.objects[number].bytes) {
		panic(stop("it touches %d bytes at the address %#x, outside all memory", size, address))
	}
	return m.objects[number], offset
}

func (o *object) read(t ir.Type, offset int) ir.Const {
	var word [8]byte
	copy(word[:t.Size()], o.bytes[offset:])
	return ir.FromMemory(t, binary.LittleEndian.Uint64(word[:]))
}

func (o *object) write(offset int, c ir.Const) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], c.InMemory())
	copy(o.bytes[offset:], word[:c.T.Size()])
	if c.T == ir.Addr {
		o.link(offset)
	}
}

func (o *object) link(offset int) {
	if o.links == nil {
		o.links = map[int]bool{}
	}
	o.links[offset] = true
}

func (m *Machine) move(to, from uint64, size int) {
	target, offset := m.find(to, size)
	if from == 0 {
		clear(target.bytes[offset:][:size])
		return
	}
	source, start := m.find(from, size)
	copy(target.bytes[offset:][:size], source.bytes[start:])
	for link := range maps.Clone(source.links) {
		if start <= link && link < start+size {
			target.link(offset + link - start)
		}
	}
}

// tableObject returns the memory of a table, which it fills on the first call.
func (m *Machine) tableObject(table *ir.Var) *object {
	if m.tables[table] == nil {
		o := m.allocate(table, table.Extent.(ir.Const).Int())
		m.tables[table], o.table = o, table
		if table.Values == nil && m.Initialize != nil {
			m.Initialize(table)
		}
		offset := 0
		for _, value := range table.Values {
			o.write(offset, (&frame{Machine: m}).eval(value))
			offset += value.Type().Size()
		}
	}
	return m.tables[table]
}

// Touch has a table initialized, unless it has been.
func (m *Machine) Touch(table *ir.Var) { m.tableObject(table) }

// Freeze gives a table the values that its memory has now. All memory that those point to becomes tables of its name.
func (m *Machine) Freeze(table *ir.Var) { m.freeze(m.tableObject(table), table.Name) }

func (m *Machine) freeze(o *object, name string) *ir.Var {
	if o.table == nil {
		o.table = &ir.Var{Name: name, T: o.base.T, Kind: ir.Table, Extent: ir.Index(len(o.bytes) / o.base.T.Size())}
	}
	if o.table.Values != nil {
		return o.table
	}
	t := o.table.T
	if t == ir.Raw {
		t = ir.U64
	}
	o.table.Values = make([]ir.Expr, (len(o.bytes)+t.Size()-1)/t.Size())
	for i := range o.table.Values {
		c := o.read(t, i*t.Size())
		if o.table.Values[i] = c; o.links[i*t.Size()] && c.Bits != 0 {
			target, offset := m.find(c.Bits, 0)
			o.table.Values[i] = ir.AddressOf(m.freeze(target, name), ir.Index(offset/target.base.T.Size()))
		}
	}
	return o.table
}
