package safetensors

import "syscall"

// preferHugePages spares the page faults that would otherwise be most of the time that filling the memory takes.
func preferHugePages(memory []byte) {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // It is only advice.
}
