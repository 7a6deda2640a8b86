package heap

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static void trim(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

// Trim releases the free pages of glibc's heaps. It keeps one heap for each of XLA's threads, and by itself releases
// only their ends, so each compilation leaves the process larger. Other allocators need no help.
func Trim() { C.trim() }
