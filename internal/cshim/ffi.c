//go:build cgo

#include "ffi.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "floatmode.h"
#include "shortcut.h"

// A host is one binary that contains XLA. Each has its own function table and its own type IDs.
typedef struct xlacall_host {
  const xlacall_ffi_api *api;
  int64_t site_type;
  _Atomic int64_t record_type;
  _Atomic enum xlacall_host_kind kind;
  struct xlacall_host *next;
} xlacall_host;

// The state that XLA keeps for each call site of a Go handler. It takes the place of a pointer, which would
// cost every call a cache miss.
typedef union {
  void *state;
  struct {
    uint32_t id;  // never zero
    // Zero unless package pjrt compiled the program. Another client may attach no execute context, and a
    // lookup without one crashes XLA. An offloaded call has none either.
    uint32_t has_record;
  };
} xlacall_site;

static _Atomic(xlacall_host *) xlacall_hosts;
static pthread_mutex_t xlacall_hosts_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(const xlacall_ffi_api *) xlacall_bootstrap_api;

static _Thread_local struct xlacall_compilation {
  uint32_t record;
  int64_t record_type;
} xlacall_compilation;

// The Go runtime's threads do not exist in a forked child, so a call into it would hang.
static int xlacall_forked;
static void xlacall_note_fork(void) { xlacall_forked = 1; }
__attribute__((constructor)) static void xlacall_watch_forks(void) { pthread_atfork(NULL, NULL, xlacall_note_fork); }

static inline void *xlacall_slot(const xlacall_ffi_api *api, int slot, void *args) {
  return ((void *(*)(void *))api->slots[slot])(args);
}

uintptr_t xlacall_ffi_call(uintptr_t function, void *args) { return (uintptr_t)((void *(*)(void *))function)(args); }

uintptr_t xlacall_ffi_error(const xlacall_ffi_api *api, int32_t code, const char *message) {
  xlacall_error_create_args args = {.size = sizeof args, .message = message, .code = code};
  return (uintptr_t)xlacall_slot(api, XLACALL_SLOT_ERROR_CREATE, &args);
}

static void *xlacall_refuse(const xlacall_ffi_api *api, const char *message) {
  return (void *)xlacall_ffi_error(api, XLACALL_CODE_FAILED_PRECONDITION, message);
}

static void xlacall_drop_error(const xlacall_ffi_api *api, void *error) {
  xlacall_error_destroy_args args = {.size = sizeof args, .error = error};
  if (error != NULL) ((void (*)(void *))api->slots[XLACALL_SLOT_ERROR_DESTROY])(&args);
}

static void xlacall_delete_site(void *state) {
  if (xlacall_forked) return;
  xlacall_drop_shortcut((xlacall_site){state}.id);
  XLACALL_IN_GO(xlacall_go_close_site((xlacall_site){state}.id));
}

static inline xlacall_host *xlacall_find_host(const xlacall_ffi_api *api) {
  xlacall_host *host = atomic_load_explicit(&xlacall_hosts, memory_order_acquire);
  while (host != NULL && host->api != api) host = host->next;
  return host;
}

static void *xlacall_add_host(const xlacall_ffi_api *api, xlacall_host **added) {
  char text[160];
  if (api->version.major != 0 || api->size < sizeof *api) {
    snprintf(text, sizeof text, "xlacall: the host has XLA FFI %d.%d with a table of %zu bytes; this library needs 0.1 to 0.%d with %zu (jaxlib 0.6.2 or later)",
             api->version.major, api->version.minor, api->size, XLACALL_FFI_NEWEST_MINOR, sizeof *api);
    return xlacall_refuse(api, text);
  }
  xlacall_host *host = calloc(1, sizeof *host);
  if (host == NULL) return (void *)xlacall_ffi_error(api, XLACALL_CODE_RESOURCE_EXHAUSTED, "xlacall: out of memory");

  // The address tells apart two copies of this library in one host.
  snprintf(text, sizeof text, "xlacall.Site.%p", (void *)&xlacall_hosts);
  static const xlacall_type_info info = {.size = sizeof info, .deleter = xlacall_delete_site};
  xlacall_type_register_args args = {.size = sizeof args, .name = text, .name_size = strlen(text), .type = &host->site_type, .info = &info};
  void *error = xlacall_slot(api, XLACALL_SLOT_TYPE_REGISTER, &args);
  if (error != NULL) {
    free(host);
    return error;
  }
  host->api = api;
  host->next = atomic_load(&xlacall_hosts);
  atomic_store(&xlacall_hosts, host);
  *added = host;
  return NULL;
}

static void *xlacall_meet_host(const xlacall_ffi_api *api, xlacall_host **host) {
  pthread_mutex_lock(&xlacall_hosts_lock);
  void *error = (*host = xlacall_find_host(api)) != NULL ? NULL : xlacall_add_host(api, host);
  pthread_mutex_unlock(&xlacall_hosts_lock);
  return error;
}

uintptr_t xlacall_set_host_kind(const xlacall_ffi_api *api, enum xlacall_host_kind kind) {
  xlacall_host *host;
  void *error = xlacall_meet_host(api, &host);
  if (error == NULL) host->kind = kind;
  return (uintptr_t)error;
}

static inline xlacall_metadata *xlacall_metadata_query(const xlacall_frame *frame) {
  for (xlacall_frame_extension *e = frame->extension; e != NULL; e = e->next) {
    if (e->type == XLACALL_EXTENSION_METADATA) return e->metadata;
  }
  return NULL;
}

// Hosts of FFI 0.1 pass no table and accept only their own version. Later ones accept none above theirs.
static void xlacall_report_version(const xlacall_ffi_api *api, xlacall_metadata *metadata, uint32_t traits) {
  int32_t minor = api == NULL ? 1 : api->version.minor;
  if (minor > XLACALL_FFI_NEWEST_MINOR) minor = XLACALL_FFI_NEWEST_MINOR;
  metadata->version = (xlacall_ffi_version){.size = sizeof metadata->version, .major = 0, .minor = minor};
  metadata->traits = traits;
}

static void *xlacall_answer_query(const xlacall_ffi_api *api, xlacall_metadata *metadata, uint32_t index) {
  xlacall_report_version(api, metadata, xlacall_trampoline_traits(index));
  if (api == NULL) return NULL;
  xlacall_host *host;
  void *error = xlacall_meet_host(api, &host);
  if (error != NULL) return error;
  metadata->state_type = host->site_type;
  if (index >= XLACALL_HANDLERS && host->kind != XLACALL_HOST_CPU && !xlacall_forked) {
    host->kind = XLACALL_HOST_ACCELERATOR;
    XLACALL_IN_GO(xlacall_go_register_offloaded((xlacall_ffi_api *)api, index));
  }
  return NULL;
}

// The forms of FFI 0.1 and 0.3 have the same size, so only the version tells which one the host reads.
static inline void *xlacall_access_state(xlacall_frame *frame, xlacall_host *host, int slot, xlacall_site *site) {
  void *error;
  if (frame->api->version.minor >= 3) {
    xlacall_staged_state_args args = {sizeof args, NULL, frame->context, XLACALL_STAGE_INSTANTIATE, &host->site_type, site->state};
    error = xlacall_slot(frame->api, slot, &args);
    site->state = args.value;
  } else {
    xlacall_typed_value_args args = {offsetof(xlacall_typed_value_args, deleter), NULL, frame->context, &host->site_type, site->state, xlacall_delete_site};
    if (frame->api->version.minor == 1 && slot == XLACALL_SLOT_STATE_SET) args.size = sizeof args;
    error = xlacall_slot(frame->api, slot, &args);
    site->state = args.value;
  }
  return error;
}

static void *xlacall_instantiate(xlacall_frame *frame, uint32_t index) {
  xlacall_host *host;
  void *error = xlacall_meet_host(frame->api, &host);
  if (error != NULL) return error;
  int offloaded = index < XLACALL_HANDLERS && host->kind == XLACALL_HOST_ACCELERATOR;
  xlacall_site site = {.has_record = xlacall_compilation.record_type != 0 && !offloaded};
  if (site.has_record) atomic_store(&host->record_type, xlacall_compilation.record_type);

  XLACALL_IN_GO(error = (void *)xlacall_go_instantiate(frame, index, xlacall_compilation.record, offloaded, &site.id));
  if (error != NULL) return error;
  error = xlacall_access_state(frame, host, XLACALL_SLOT_STATE_SET, &site);
  if (error != NULL) xlacall_delete_site(site.state);
  return error;
}

void *xlacall_dispatch(xlacall_frame *frame, uint32_t index) {
  xlacall_metadata *metadata = xlacall_metadata_query(frame);
  if (__builtin_expect(metadata != NULL, 0)) return xlacall_answer_query(frame->api, metadata, index);
  if (__builtin_expect(xlacall_forked, 0)) {
    return xlacall_refuse(frame->api, "xlacall: a Go handler cannot run in a forked child, since the Go runtime does not survive fork; "
                                      "start processes with the \"spawn\" method");
  }
  if (__builtin_expect(frame->stage == XLACALL_STAGE_INSTANTIATE, 0)) return xlacall_instantiate(frame, index);

  enum xlacall_outcome outcome = xlacall_take_common_shortcut(frame, index);
  if (outcome == XLACALL_SERVED) return NULL;

  xlacall_host *host = xlacall_find_host(frame->api);
  xlacall_site site = {NULL};
  void *error = host == NULL ? NULL : xlacall_access_state(frame, host, XLACALL_SLOT_STATE_GET, &site);
  if (__builtin_expect(error != NULL || site.state == NULL, 0)) {
    xlacall_drop_error(frame->api, error);
    return xlacall_refuse(frame->api, "xlacall: a Go handler was called without its instantiate stage; register every stage that the library lists");
  }

  if (outcome == XLACALL_NO_SHORTCUT && xlacall_take_shortcut(frame, site.id) == XLACALL_SERVED) return NULL;

  uint32_t record = 0;
  // The prepare stage has no execute context either.
  if (site.has_record && frame->stage != XLACALL_STAGE_PREPARE) {
    int64_t record_type = atomic_load_explicit(&host->record_type, memory_order_relaxed);
    xlacall_typed_value_args args = {.size = offsetof(xlacall_typed_value_args, deleter), .context = frame->context, .type = &record_type};
    error = xlacall_slot(frame->api, XLACALL_SLOT_USER_DATA_GET, &args);
    if (__builtin_expect(error != NULL, 0)) return error;
    record = (uint32_t)(uintptr_t)args.value;
  }

  XLACALL_IN_GO(error = (void *)xlacall_go_serve(frame, site.id, record));
  return error;
}

static void *xlacall_bootstrap(xlacall_frame *frame) {
  xlacall_metadata *metadata = xlacall_metadata_query(frame);
  if (metadata != NULL) xlacall_report_version(frame->api, metadata, 0);
  if (frame->api != NULL) atomic_store(&xlacall_bootstrap_api, frame->api);
  return NULL;
}

uintptr_t xlacall_bootstrap_handler(void) { return (uintptr_t)xlacall_bootstrap; }

const xlacall_ffi_api *xlacall_take_bootstrap_api(void) { return atomic_exchange(&xlacall_bootstrap_api, NULL); }

uintptr_t xlacall_call_compiler(uintptr_t function, void *args, uint32_t record, int64_t record_type) {
  struct xlacall_compilation outer = xlacall_compilation;
  xlacall_compilation = (struct xlacall_compilation){record, record_type};
  void *error = ((void *(*)(void *))function)(args);
  xlacall_compilation = outer;
  return (uintptr_t)error;
}

void xlacall_finish_future(const xlacall_ffi_api *api, uintptr_t future, uintptr_t error) {
  xlacall_future_args args = {error != 0 ? sizeof args : offsetof(xlacall_future_args, error), NULL, (void *)future, (void *)error};
  // The operations that follow must compute as they would on one of XLA's threads.
  uint64_t mode = xlacall_float_mode();
  xlacall_write_float_mode(mode | XLACALL_FLUSH_BITS);
  xlacall_drop_error(api, xlacall_slot(api, error != 0 ? XLACALL_SLOT_FUTURE_SET_ERROR : XLACALL_SLOT_FUTURE_SET_AVAILABLE, &args));
  xlacall_write_float_mode(mode);
}

static void xlacall_delete_nothing(void *value) {}

uintptr_t xlacall_no_deleter(void) { return (uintptr_t)xlacall_delete_nothing; }
