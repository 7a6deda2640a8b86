// The part of XLA's FFI that a trampoline touches before Go runs. Package abi declares the rest.
#ifndef XLACALL_FFI_ABI_H
#define XLACALL_FFI_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
  XLACALL_FFI_NEWEST_MINOR = 6,
  XLACALL_EXTENSION_METADATA = 1,
  XLACALL_STAGE_INSTANTIATE = 0,
  XLACALL_STAGE_PREPARE = 1,
  XLACALL_STAGE_EXECUTE = 3,
  XLACALL_ATTRIBUTE_SCALAR = 3,
  XLACALL_CODE_RESOURCE_EXHAUSTED = 8,
  XLACALL_CODE_FAILED_PRECONDITION = 9,
};

enum {
  XLACALL_SLOT_ERROR_CREATE = 0,
  XLACALL_SLOT_ERROR_DESTROY = 2,
  XLACALL_SLOT_TYPE_REGISTER = 5,
  XLACALL_SLOT_USER_DATA_GET = 6,
  XLACALL_SLOT_STATE_SET = 7,
  XLACALL_SLOT_STATE_GET = 8,
  XLACALL_SLOT_FUTURE_SET_AVAILABLE = 14,
  XLACALL_SLOT_FUTURE_SET_ERROR = 15,
  // Hosts with a shorter table number the slots from 12 on in two ways that nothing tells apart.
  XLACALL_SLOT_COUNT = 18,
};

typedef struct {
  size_t size;
  void *extension;
  int32_t major, minor;
} xlacall_ffi_version;

typedef struct {
  size_t size;
  void *extension;
  xlacall_ffi_version version;
  const void *internal;
  uintptr_t slots[XLACALL_SLOT_COUNT];
} xlacall_ffi_api;

typedef struct {
  size_t size;
  xlacall_ffi_version version;
  uint32_t traits;
  int64_t state_type;  // Absent in some hosts of FFI 0.1, whatever size says.
} xlacall_metadata;

typedef struct {
  size_t size;
  int32_t type;
  void *next;
  xlacall_metadata *metadata;  // Only if type is XLACALL_EXTENSION_METADATA.
} xlacall_frame_extension;

typedef struct {
  size_t size;
  void *extension;
  int32_t element;
  void *data;
  int64_t rank;
  const int64_t *dims;
} xlacall_buffer;

typedef struct {
  size_t size;
  void *extension;
  int64_t count;
  const int32_t *kinds;
  xlacall_buffer **buffers;
} xlacall_buffer_list;

typedef struct {
  const char *text;
  size_t name_size;
} xlacall_name;

typedef struct {
  int32_t element;
  const void *value;
} xlacall_scalar;

typedef struct {
  size_t size;
  void *extension;
  int64_t count;
  const int32_t *kinds;
  xlacall_name **names;
  void **values;
} xlacall_attribute_list;

// The head of a call frame.
typedef struct {
  size_t size;
  xlacall_frame_extension *extension;
  const xlacall_ffi_api *api;
  void *context;
  int32_t stage;
  xlacall_buffer_list operands, results;
  xlacall_attribute_list attributes;
} xlacall_frame;

typedef struct {
  size_t size;
  void *extension;
  const char *message;
  int32_t code;
} xlacall_error_create_args;

typedef struct {
  size_t size;
  void *extension;
  void *error;
} xlacall_error_destroy_args;

typedef struct {
  size_t size;
  void *extension;
  void (*deleter)(void *);
} xlacall_type_info;

typedef struct {
  size_t size;
  void *extension;
  const char *name;
  size_t name_size;
  int64_t *type;
  const xlacall_type_info *info;  // From FFI 0.2.
} xlacall_type_register_args;

// Gets user data in every version, and gets or sets state up to FFI 0.2.
typedef struct {
  size_t size;
  void *extension;
  void *context;
  int64_t *type;
  void *value;
  void (*deleter)(void *);  // Only when setting state in FFI 0.1.
} xlacall_typed_value_args;

// Gets or sets state from FFI 0.3.
typedef struct {
  size_t size;
  void *extension;
  void *context;
  int32_t stage;
  int64_t *type;
  void *value;
} xlacall_staged_state_args;

typedef struct {
  size_t size;
  void *extension;
  void *future;
  void *error;  // Only when setting an error.
} xlacall_future_args;

#endif
