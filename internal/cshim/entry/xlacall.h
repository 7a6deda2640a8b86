// What a library of Go handlers offers to an XLA host. A host may copy this file.
#ifndef XLACALL_H
#define XLACALL_H

#include <stddef.h>
#include <stdint.h>

// Each release has its own number: 3 is that of xlacall 0.3.
#define XLACALL_LIBRARY_VERSION 3

// The XLA_FFI_Handler of each stage, or NULL. A host must register all that are set.
typedef struct {
  void *instantiate, *prepare, *initialize, *execute;
} xlacall_stages;

typedef struct {
  const char *name;
  xlacall_stages host;    // For the CPU platform.
  xlacall_stages device;  // For CUDA.
  uint32_t traits;        // XLA_FFI_Handler_Traits.
  uint32_t side_effects;  // 1 if a call must be neither removed nor merged.
  const char *description;  // JSON.
} xlacall_handler;

typedef struct {
  size_t size;
  const char *error;  // If set, it says why the library is unusable, and no later field is valid.
  int32_t ffi_major, ffi_oldest_minor, ffi_newest_minor;
  size_t handler_count;
  const xlacall_handler *const *handlers;
  char *(*declare)(const char *request);  // From JSON to JSON. NULL means out of memory.
  void (*release)(char *reply);
  char *(*close_value)(uint64_t handle);  // Returns NULL, or an error to give to release.
  size_t (*live_values)(void);            // Counts the user data that is not released.
  void (*interrupt)(void);                // Cancels the running calls, and refuses new ones until resume.
  void (*resume)(void);
} xlacall_library;

// Never returns NULL. What it returns lasts as long as the process.
const xlacall_library *xlacall_open(uint32_t version);

#endif
