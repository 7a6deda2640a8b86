// A stand-in for XLA hosts that no released package offers: host LIBRARY TARGET MAJOR MINOR SLOTS.
// It opens the library, queries and instantiates the target as a host with that FFI version and that many
// functions would, and prints what happens. Its structs end at an unreadable page, so going past one crashes.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "entry/xlacall.h"
#include "ffi_abi.h"

static void *before_guard_page(size_t size) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory + page, page, PROT_NONE) != 0) abort();
  return memory + page - size;
}

static void *create_error(xlacall_error_create_args *args) { return strdup(args->message); }

static void *register_type(xlacall_type_register_args *args) {
  *args->type = 7;
  return NULL;
}

static void report(void *(*stage)(xlacall_frame *), const xlacall_ffi_api *api) {
  // The first hosts pass no table with the query, and their metadata lacks the state's type.
  int early = api->version.major == 0 && api->version.minor == 1;
  xlacall_metadata *metadata = before_guard_page(early ? offsetof(xlacall_metadata, state_type) : sizeof *metadata);
  xlacall_frame_extension query = {sizeof query, XLACALL_EXTENSION_METADATA, NULL, metadata};
  xlacall_frame *frame = before_guard_page(sizeof *frame);
  *frame = (xlacall_frame){sizeof *frame, &query, early ? NULL : api, NULL, XLACALL_STAGE_EXECUTE};
  char *error = stage(frame);
  if (error == NULL) printf("reports %d.%d, traits %u\n", metadata->version.major, metadata->version.minor, metadata->traits);
  if (error == NULL && early) {
    *frame = (xlacall_frame){sizeof *frame, NULL, api, NULL, XLACALL_STAGE_INSTANTIATE};
    error = stage(frame);
  }
  if (error != NULL) puts(error);
}

static void print_stages(const char *memory, xlacall_stages stages) {
  printf(" %s=%s%s%s%s", memory, stages.instantiate ? "I" : "-", stages.prepare ? "P" : "-", stages.initialize ? "N" : "-",
         stages.execute ? "E" : "-");
}

int main(int argc, char **argv) {
  const xlacall_library *(*open_library)(uint32_t) = dlsym(dlopen(argv[1], RTLD_NOW), "xlacall_open");
  const xlacall_library *library = open_library(XLACALL_LIBRARY_VERSION);
  if (library->error != NULL) {
    fprintf(stderr, "%s\n", library->error);
    return 1;
  }
  if (open_library(XLACALL_LIBRARY_VERSION) != library) abort();

  // With only a request, it prints the listing and the reply.
  if (argc == 3) {
    puts(open_library(XLACALL_LIBRARY_VERSION + 1)->error);
    printf("FFI %d.%d to %d.%d\n", library->ffi_major, library->ffi_oldest_minor, library->ffi_major, library->ffi_newest_minor);
    for (size_t i = 0; i < library->handler_count; i++) {
      const xlacall_handler *h = library->handlers[i];
      printf("%s", h->name);
      print_stages("host", h->host);
      print_stages("device", h->device);
      printf(" traits=%u effects=%u\n", h->traits, h->side_effects);
    }
    char *reply = library->declare(argv[2]);
    puts(reply);
    library->release(reply);
    return 0;
  }

  size_t size = offsetof(xlacall_ffi_api, slots) + atoi(argv[5]) * sizeof(uintptr_t);
  xlacall_ffi_api *api = before_guard_page(size);
  api->size = size;
  api->version = (xlacall_ffi_version){sizeof api->version, NULL, atoi(argv[3]), atoi(argv[4])};
  api->slots[XLACALL_SLOT_ERROR_CREATE] = (uintptr_t)create_error;
  if (atoi(argv[5]) > XLACALL_SLOT_TYPE_REGISTER) api->slots[XLACALL_SLOT_TYPE_REGISTER] = (uintptr_t)register_type;
  for (size_t i = 0; i < library->handler_count; i++) {
    if (strcmp(library->handlers[i]->name, argv[2]) == 0) report(library->handlers[i]->host.execute, api);
  }
  return 0;
}
