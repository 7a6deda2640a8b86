//go:build cgo

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../floatmode.h"
#include "_cgo_export.h"
#include "xlacall.h"

#define FORK_ADVICE \
  "a Go library cannot be used in a forked child, since the Go runtime does not survive fork; " \
  "start processes with the 'spawn' method"

static pid_t xlacall_loader;
__attribute__((constructor)) static void xlacall_note_loader(void) { xlacall_loader = getpid(); }

static char *xlacall_declare(const char *request) {
  if (getpid() != xlacall_loader) return strdup("{\"code\":9,\"error\":\"" FORK_ADVICE "\"}");
  char *reply;
  XLACALL_IN_GO(reply = xlacall_go_declare((char *)request));
  return reply;
}

static void xlacall_release(char *reply) { free(reply); }

static char *xlacall_close_value(uint64_t handle) {
  char *error = NULL;
  if (getpid() == xlacall_loader) XLACALL_IN_GO(error = xlacall_go_close_value(handle));
  return error;
}

static size_t xlacall_live_values(void) {
  size_t count = 0;
  if (getpid() == xlacall_loader) XLACALL_IN_GO(count = xlacall_go_live_values());
  return count;
}

static void xlacall_interrupt(void) {
  if (getpid() == xlacall_loader) XLACALL_IN_GO(xlacall_go_interrupt());
}

static void xlacall_resume(void) {
  if (getpid() == xlacall_loader) XLACALL_IN_GO(xlacall_go_resume());
}

void xlacall_set_functions(xlacall_library *library) {
  library->declare = xlacall_declare;
  library->release = xlacall_release;
  library->close_value = xlacall_close_value;
  library->live_values = xlacall_live_values;
  library->interrupt = xlacall_interrupt;
  library->resume = xlacall_resume;
}

__attribute__((visibility("default"))) const xlacall_library *xlacall_open(uint32_t version) {
  static const xlacall_library forked = {.size = sizeof forked, .error = FORK_ADVICE};
  if (getpid() != xlacall_loader) return &forked;
  // The library's init functions run on a thread of their own. A call into Go waits for them.
  const xlacall_library *library;
  XLACALL_IN_GO(library = xlacall_go_open(version));
  return library;
}
