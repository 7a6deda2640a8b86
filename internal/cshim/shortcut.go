package cshim

/*
#include <stdlib.h>
#include "shortcut.h"
*/
import "C"

import (
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// globals has the package variables whose addresses C keeps. They last as long as the process, and so do their pins.
var globals sync.Map // of unsafe.Pointer to *runtime.Pinner

func pinGlobal(address unsafe.Pointer) {
	pinner := new(runtime.Pinner)
	pinner.Pin(address)
	if _, pinned := globals.LoadOrStore(address, pinner); pinned {
		pinner.Unpin()
	}
}

// Install implements handler.ShortcutHost.
func (h *Host) Install(frame *abi.CallFrame, s *handler.Shortcut) {
	buffers := slices.Concat(frame.Operands.Slice(), frame.Results.Slice())
	if !h.hostMemory || h.site == 0 || max(len(buffers), len(s.Args)) > C.XLACALL_SHORTCUT_ARGS {
		return
	}
	var words []int
	for i, b := range buffers {
		words = append(append(words, int(b.Type), b.Rank, s.Cleared[i]), b.Shape()...)
	}
	if attributes, scalars := attributeWords(&frame.Attrs); scalars {
		key := slices.Concat(attributes, words)
		if place, ok := claimCommonPlace(h.handler, key); ok {
			install(place, frame.Attrs.Len, key, frame, s)
		}
	}
	if h.site < C.XLACALL_SHORTCUT_SITES {
		install(h.site, -1, words, frame, s)
	}
}

// attributeWords describes the attributes, if all are scalars.
func attributeWords(list *abi.AttrList) (words []int, scalars bool) {
	pack := func(bytes []byte) []int {
		packed := make([]int, (len(bytes)+7)/8)
		copy(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(packed))), len(bytes)), bytes)
		return packed
	}
	for i, kind := range unsafe.Slice(list.Kinds, list.Len) {
		if kind != abi.AttrScalar {
			return nil, false
		}
		name, scalar := unsafe.Slice(list.Names, list.Len)[i].Slice(), (*abi.ScalarAttr)(unsafe.Slice(list.Values, list.Len)[i])
		size := dtype.Type(scalar.Type).Size()
		if size < 1 || size > 8 {
			return nil, false
		}
		words = slices.Concat(words, []int{len(name), int(scalar.Type), size}, pack(unsafe.Slice((*byte)(scalar.Value), size)), pack(name))
	}
	return words, true
}

// common has the calls that each handler has a common shortcut for.
var common = struct {
	sync.Mutex
	keys map[uint32][][]int
}{keys: map[uint32][][]int{}}

func claimCommonPlace(handler uint32, key []int) (place uint32, ok bool) {
	common.Lock()
	defer common.Unlock()
	keys := common.keys[handler]
	if len(keys) == C.XLACALL_COMMON_SHORTCUTS || slices.ContainsFunc(keys, func(other []int) bool { return slices.Equal(key, other) }) {
		return 0, false
	}
	common.keys[handler] = append(keys, slices.Clip(key))
	return C.XLACALL_SHORTCUT_SITES + handler*C.XLACALL_COMMON_SHORTCUTS + uint32(len(keys)), true
}

// install completes the words that shortcut.h describes, given those of the attributes and the buffers.
func install(place uint32, attributes int, words []int, frame *abi.CallFrame, s *handler.Shortcut) {
	for _, w := range s.Watched {
		words = append(words, addressOf(w.Now), addressOf(w.Saved), len(w.Now))
	}
	const head, word, argWords, variableWords = C.sizeof_xlacall_shortcut, 8, 4, 3
	padded := func(size int) int { return (size + word - 1) / word * word }
	end := head + word*(len(words)+argWords*len(s.Args)+variableWords*len(s.Variables))
	size := end
	for _, arg := range s.Args {
		size += padded(len(arg.Constant))
	}
	memory := unsafe.Slice((*byte)(C.malloc(C.size_t(size))), size)
	for _, arg := range s.Args {
		words = append(words, arg.Buffer, addressOf(memory)+end, arg.Len, arg.Step)
		end += padded(copy(memory[end:], arg.Constant))
	}
	for _, address := range s.Variables {
		if words = append(words, int(uintptr(address)), 0, 0); address != nil {
			pinGlobal(address)
		}
	}
	copy(memory[head:], unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), word*len(words)))
	shortcut := (*C.xlacall_shortcut)(unsafe.Pointer(&memory[0]))
	*shortcut = C.xlacall_shortcut{
		entry: s.Entry, members: C.int64_t(s.Members), operands: C.int32_t(frame.Operands.Len), results: C.int32_t(frame.Results.Len),
		attributes: C.int32_t(attributes), watched: C.int32_t(len(s.Watched)), args: C.int32_t(len(s.Args)),
	}
	pinGlobal(unsafe.Pointer(&execution.Alerts))
	C.xlacall_install_shortcut(C.uint32_t(place), shortcut, (*C.int32_t)(unsafe.Pointer(&execution.Alerts)))
}

func addressOf(memory []byte) int { return int(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) }
