package model

import (
	"unsafe"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// maxStandingSize is the most bytes of an input that gets a standing buffer.
const maxStandingSize = 4096

// standing is a buffer on the CPU that views Go's memory, and serves one small input of one program call after call.
// Making and freeing a buffer costs about as much as running a tiny program.
type standing struct {
	memory []byte
	buffer *pjrt.Buffer
}

type standingKey struct {
	build *build
	input int
}

// standingSet serves one call at a time. A device has several if calls of tiny programs have overlapped there.
type standingSet map[standingKey]standing

func (d *device) takeStanding() standingSet {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.unused) == 0 {
		return standingSet{}
	}
	set := d.unused[len(d.unused)-1]
	d.unused = d.unused[:len(d.unused)-1]
	return set
}

func (d *device) returnStanding(set standingSet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unused = append(d.unused, set)
}

// upload puts the i-th input on a device. If the buffer is new, the caller must close it.
func (j *job) upload(d *device, set standingSet, i int) (b *pjrt.Buffer, isNew bool, err error) {
	described := &j.entry.Inputs[i]
	array, elem := j.inputs[described.Name], described.Type
	size := array.Len() * elem.Size()
	if !d.isCPU || described.Donated || size == 0 || size > maxStandingSize || elem == dtype.Pred || elem.IsSubByte() {
		b, err = pjrt.FromHost(d.Device, array)
		return b, true, err
	}
	if array, err = array.RowMajor(); err != nil {
		return nil, false, err
	}
	key := standingKey{j.build, i}
	if s, ok := set[key]; ok {
		copy(s.memory, array.Bytes())
		return s.buffer, false, nil
	}
	if array, err = array.Clone(); err != nil {
		return nil, false, err
	}
	memory := array.Bytes()
	if b, err = pjrt.NewBufferView(d.Device, pjrt.ForeignMemory{Pointer: unsafe.Pointer(&memory[0]), Size: size}, array.Shape()); err == nil {
		err = j.version.own(b)
	}
	if err != nil {
		return nil, false, err
	}
	set[key] = standing{memory, b}
	return b, false, nil
}
