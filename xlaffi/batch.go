package xlaffi

import (
	"iter"
	"slices"

	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Batch is the members that one call of a handler with a [Signature] works on, numbered from 0 in row-major
// order. Without a signature there is one member, which is the whole of each array. Its methods allocate
// nothing.
//
// Most handlers need only [Batch.Len], [Arg.At] and [Result.At]. The rest is for a loop over so small a
// core, such as one number, that finding each member would cost more than the work on it.
type Batch struct{ axes *batchAxes }

type batchAxes struct {
	len  int
	dims []int
}

// members says where the members of the batch lie in one buffer.
type members struct {
	*batchAxes
	size    int   // of one member, in elements
	strides []int // along the batch's dims, in elements
}

var oneMember = &members{batchAxes: &batchAxes{len: 1, dims: []int{1}}, strides: []int{0}}

func (b AnyBuffer) members() *members {
	if b.d == nil || b.d.members == nil {
		return oneMember
	}
	return b.d.members
}

// Batch returns the batch of the call. It is the same for all operands and results.
func (b AnyBuffer) Batch() Batch { return Batch{b.members().batchAxes} }

// Len returns the number of members.
func (b Batch) Len() int {
	if b.axes == nil {
		return 0
	}
	return b.axes.len
}

// Dims returns the batch in as few axes as can describe it, and at least one: axes of size 1 are dropped,
// and neighbours are merged unless some operand is broadcast along only one of them. The caller must not
// change the slice.
func (b Batch) Dims() []int {
	if b.axes == nil {
		return []int{0}
	}
	return b.axes.dims
}

// Runs splits the members from lo up to hi into runs along the last of [Batch.Dims], and yields the first
// member and the length of each. Within a run, each buffer advances by the last of its
// [AnyBuffer.BatchStrides] from one member to the next.
func (b Batch) Runs(lo, hi int) iter.Seq2[int, int] {
	return func(yield func(start, n int) bool) {
		for start, end := max(lo, 0), min(hi, b.Len()); start < end; {
			row := b.axes.dims[len(b.axes.dims)-1]
			n := min(row-start%row, end-start)
			if !yield(start, n) {
				return
			}
			start += n
		}
	}
}

// BatchStrides returns the distance, in elements, between members that are neighbours along each of
// [Batch.Dims]. It is 0 where the buffer is broadcast. The caller must not change the slice.
func (b AnyBuffer) BatchStrides() []int { return b.members().strides }

// BatchOffset returns the index of the first element of member i. It panics if the batch has no such member.
func (b AnyBuffer) BatchOffset(i int) int {
	m := b.members()
	if uint(i) >= uint(m.len) {
		panic(status.Errorf(status.OutOfRange, "xlaffi: member %d is out of range for a batch of %d", i, m.len))
	}
	offset := 0
	for axis := len(m.dims) - 1; axis > 0; axis-- {
		offset += i % m.dims[axis] * m.strides[axis]
		i /= m.dims[axis]
	}
	return offset + i*m.strides[0]
}

// At returns the elements of member i of the [Batch], on the terms of [Arg.Data]. For the core "()" there
// is one.
func (a Arg[T]) At(i int) []T { return member(a.AnyBuffer, a.Data(), i) }

// At returns the elements of member i of the [Batch], on the terms of [Result.Data]. For the core "()"
// there is one.
func (r Result[T]) At(i int) []T { return member(r.AnyBuffer, r.Data(), i) }

func member[T any](b AnyBuffer, data []T, i int) []T {
	start := b.BatchOffset(i)
	if b.d.members == nil {
		return data
	}
	end := start + b.d.members.size
	return data[start:end:end]
}

// describeBatch completes the descriptors of a checked call site: those of its operands, then those of its
// results, if it has them yet. It returns the memory of the batch's dims and strides. The signature may be nil.
func (s *cores) describeBatch(descriptors []descriptor) []int {
	if s == nil || len(descriptors) == 0 {
		return nil
	}
	shapes := make([]pjrt.Shape, len(descriptors))
	for i := range descriptors {
		shapes[i] = descriptors[i].shape
	}
	batch, _ := s.broadcast(shapes[:len(s.Operands)])
	all := slices.Concat(s.Operands, s.Results)
	strides := make([][]int, len(shapes))
	for i, shape := range shapes {
		strides[i] = memberStrides(batchOf(all[i], shape), len(batch))
	}
	axes, kept := mergeAxes(batch, strides)
	rank := len(axes.dims)
	memory := append(axes.dims, make([]int, len(shapes)*rank)...)
	axes.dims = memory[:rank:rank]
	for i, shape := range shapes {
		m := &members{batchAxes: axes, size: pjrt.NewShape(dtype.Pred, coreOf(all[i], shape)...).Len(), strides: memory[(i+1)*rank:][:rank:rank]}
		for j, axis := range kept {
			m.strides[j] = strides[i][axis] * m.size
		}
		descriptors[i].members = m
	}
	return memory
}

// memberStrides returns a buffer's strides, in members, along a batch of that rank.
func memberStrides(own []int, rank int) []int {
	strides, stride := make([]int, rank), 1
	for axis, size := range slices.Backward(own) {
		if size != 1 {
			strides[rank-len(own)+axis] = stride
		}
		stride *= size
	}
	return strides
}

// mergeAxes returns the simplest form of a batch, and for each of its axes the last of the original ones in it.
func mergeAxes(batch []int, strides [][]int) (axes *batchAxes, kept []int) {
	axes = &batchAxes{len: pjrt.NewShape(dtype.Pred, batch...).Len()}
	if axes.len <= 1 {
		axes.dims = []int{axes.len}
		return axes, nil
	}
	for axis, size := range batch {
		last := len(kept) - 1
		switch {
		case size == 1:
		case last >= 0 && !slices.ContainsFunc(strides, func(s []int) bool { return s[kept[last]] != s[axis]*size }):
			axes.dims[last], kept[last] = axes.dims[last]*size, axis
		default:
			axes.dims, kept = append(axes.dims, size), append(kept, axis)
		}
	}
	return axes, kept
}
