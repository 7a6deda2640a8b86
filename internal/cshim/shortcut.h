// The way from XLA straight into a compiled kernel, for a call that is like one that Go has checked.
#ifndef XLACALL_SHORTCUT_H
#define XLACALL_SHORTCUT_H

#include "ffi_abi.h"

enum {
  XLACALL_SHORTCUT_SITES = 1 << 18,  // A site with a higher number always goes through Go.
  XLACALL_SHORTCUT_ARGS = 64,
  XLACALL_COMMON_SHORTCUTS = 4,  // for each handler
};

// The words that follow it are, in order:
//   for each attribute: the length of its name, its type, its size, its bits, and its name
//   for each operand and result: its type, its rank, the bytes to clear, and its dims
//   for each watched memory: its address, that of its copy, and its bytes
//   for each xk_arg: the number of its buffer or -1, its address if it has none, its length and its step
//   for each package variable: an xk_arg
// and then the array attributes.
typedef struct {
  void *entry;
  int64_t members;
  int32_t attributes;  // -1 if the shortcut is one site's, whose attributes never change
  int32_t operands, results, watched, args;
  int32_t misses;  // the calls in a row that the entry has not finished
} xlacall_shortcut;

// Takes over a shortcut from malloc, for a site or for one of a handler's places. If that has one, it stays.
void xlacall_install_shortcut(uint32_t place, xlacall_shortcut *shortcut, const int32_t *alerts);

// Frees the shortcut of a site that will get no more calls.
void xlacall_drop_shortcut(uint32_t site);

enum xlacall_outcome { XLACALL_NO_SHORTCUT, XLACALL_SERVED, XLACALL_UNFINISHED };

enum xlacall_outcome xlacall_take_shortcut(const xlacall_frame *frame, uint32_t site);

// Asking XLA for the site takes as long as a small call. So a handler's first few kinds of call, if their attributes
// are scalars, have shortcuts that any site may take. These are never freed.
enum xlacall_outcome xlacall_take_common_shortcut(const xlacall_frame *frame, uint32_t handler);

#endif
