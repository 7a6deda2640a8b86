// Modules and launches. A kernel runs if its image has PTX: PTX itself, or a cubin with line information. The kernels
// of other images fail when they run.
#include <elf.h>
#include <stdio.h>

#include "ptx.h"

enum { INVALID_PTX = 218, MOST_SHARED = 163 << 10 };

// A variable that a cubin defines. XLA keeps a program's constants in them.
typedef struct global {
  char *name;
  CUdeviceptr address;
  size_t size;
  struct global *next;
} global;

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size);
CUresult cuMemFree_v2(CUdeviceptr address);

typedef struct {
  CUcontext context;
  global *globals;
  ptx_module *code;  // NULL if the image has no PTX
  _Atomic bool unloaded;
  bool counted;
} module;

typedef struct {
  module *module;
  ptx_function *code;
} kernel;

// Returns a copy of an image's PTX, or NULL.
static char *ptx_of(const char *image) {
  if (memcmp(image, "\x50\xed\x55\xba", 4) == 0) return NULL;  // a fatbin
  if (memcmp(image, ELFMAG, SELFMAG) != 0) return strdup(image);
  const Elf64_Ehdr *header = (const void *)image;
  const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
  for (const Elf64_Shdr *s = sections; s < sections + header->e_shnum; s++) {
    if (strcmp(image + sections[header->e_shstrndx].sh_offset + s->sh_name, ".nv_debug_ptx_txt") != 0) continue;
    char *text = calloc(1, s->sh_size + 1);
    for (size_t i = 0; i < s->sh_size; i++) text[i] = image[s->sh_offset + i] ? image[s->sh_offset + i] : '\n';
    return text;
  }
  return NULL;
}

static CUresult load_globals(const char *image, global **list) {
  if (memcmp(image, ELFMAG, SELFMAG) != 0) return MOCK_SUCCESS;
  const Elf64_Ehdr *header = (const void *)image;
  const Elf64_Shdr *sections = (const void *)(image + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    for (size_t i = 0; table->sh_type == SHT_SYMTAB && i < table->sh_size / sizeof(Elf64_Sym); i++) {
      const Elf64_Sym *s = (const Elf64_Sym *)(image + table->sh_offset) + i;
      if (ELF64_ST_TYPE(s->st_info) != STT_OBJECT || s->st_shndx == SHN_UNDEF || s->st_shndx >= header->e_shnum) continue;
      const Elf64_Shdr *home = &sections[s->st_shndx];
      if (strncmp(image + sections[header->e_shstrndx].sh_offset + home->sh_name, ".nv.global", 10) != 0) continue;
      global g = {strdup(image + sections[table->sh_link].sh_offset + s->st_name), 0, s->st_size, *list};
      TRY(cuMemAlloc_v2(&g.address, g.size + 1));
      void *contents = memset(mock_device_memory(g.address, g.size), 0, g.size);
      if (home->sh_type != SHT_NOBITS) memcpy(contents, image + home->sh_offset + s->st_value, g.size);
      *list = mock_copy_of(&g, sizeof g);
    }
  }
  return MOCK_SUCCESS;
}

CUresult cuModuleLoadDataEx(module **loaded, const char *image, unsigned option_count, const int *options, void **values) {
  NEED_CONTEXT;
  TRY(mock_may_wait(__func__));
  enum { ERROR_LOG = 5, ERROR_LOG_SIZE = 6 };
  char own_log[256], *log = own_log, *text = ptx_of(image);
  size_t log_size = sizeof own_log;
  for (unsigned i = 0; i < option_count; i++) {
    if (options[i] == ERROR_LOG) log = values[i];
    if (options[i] == ERROR_LOG_SIZE) log_size = (size_t)values[i];
  }
  ptx_module *code = text == NULL ? NULL : ptx_parse(text, log, log_size);
  bool failed = text != NULL && code == NULL;
  free(text);
  if (failed && log == own_log) fprintf(stderr, "mock CUDA driver: %s\n", log);
  if (failed) return INVALID_PTX;
  *loaded = mock_copy_of(&(module){mock_current(), NULL, code}, sizeof(module));
  (*loaded)->counted = log != own_log;  // XLA asks for no log, and its modules are left out of the count.
  mock_count("modules", (*loaded)->counted);
  return load_globals(image, &(*loaded)->globals);
}

CUresult cuModuleLoadData(module **loaded, const char *image) { return cuModuleLoadDataEx(loaded, image, 0, NULL, NULL); }
CUresult cuModuleLoadFatBinary(module **loaded, const char *image) { return cuModuleLoadData(loaded, image); }

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, const module *m, const char *name) {
  for (const global *g = m->globals; g != NULL; g = g->next) {
    if (strcmp(g->name, name) == 0) return *address = g->address, *size = g->size, MOCK_SUCCESS;
  }
  return MOCK_NOT_FOUND;
}

static CUresult check(const module *m) {
  return m->context != mock_current() ? MOCK_INVALID_CONTEXT : m->unloaded ? MOCK_INVALID_HANDLE : MOCK_SUCCESS;
}

// The handles stay, so that a later use is an error.
CUresult cuModuleUnload(module *m) {
  NEED_CONTEXT;
  TRY(mock_may_wait(__func__));
  TRY(check(m));
  m->unloaded = true;
  ptx_free(m->code);
  mock_count("modules", -m->counted);
  for (global *g; (g = m->globals) != NULL; free(g->name), free(g)) {
    m->globals = g->next;
    TRY(cuMemFree_v2(g->address));
  }
  return MOCK_SUCCESS;
}

CUresult cuFuncLoad(const kernel *k) {
  NEED_CONTEXT;
  if (k->code == NULL || k->code->loaded) return MOCK_SUCCESS;
  TRY(mock_may_wait(__func__));
  k->code->loaded = true;
  return MOCK_SUCCESS;
}

CUresult cuModuleGetFunctionCount(unsigned *count, const module *m) {
  *count = 0;
  for (int i = 0; m->code != NULL && i < m->code->function_count; i++) *count += m->code->functions[i]->is_kernel;
  return check(m);
}

CUresult cuModuleEnumerateFunctions(kernel **list, unsigned count, module *m) {
  for (int i = 0; count > 0 && m->code != NULL && i < m->code->function_count; i++) {
    if (m->code->functions[i]->is_kernel) *list++ = mock_copy_of(&(kernel){m, m->code->functions[i]}, sizeof(kernel)), count--;
  }
  return check(m);
}

CUresult cuModuleGetFunction(kernel **found, module *m, const char *name) {
  NEED_CONTEXT;
  TRY(check(m));
  ptx_function *code = NULL;
  for (int i = 0; m->code != NULL && i < m->code->function_count; i++) {
    if (m->code->functions[i]->is_kernel && strcmp(m->code->functions[i]->name, name) == 0) code = m->code->functions[i];
  }
  if (m->code != NULL && code == NULL) return MOCK_NOT_FOUND;
  *found = mock_copy_of(&(kernel){m, code}, sizeof(kernel));
  return cuFuncLoad(*found);
}

enum { MOST_THREADS = 0, STATIC_SHARED = 1, MOST_DYNAMIC_SHARED = 8 };

CUresult cuFuncGetAttribute(int *value, int attribute, const kernel *k) {
  const ptx_function *f = k->code != NULL ? k->code : &(ptx_function){.most_threads = 1024};
  *value = attribute == MOST_THREADS ? f->most_threads : attribute == STATIC_SHARED ? f->shared_size
         : attribute == MOST_DYNAMIC_SHARED ? f->most_dynamic_shared : 0;
  return MOCK_SUCCESS;
}

CUresult cuFuncSetAttribute(kernel *k, int attribute, int value) {
  if (k->code == NULL || attribute != MOST_DYNAMIC_SHARED) return MOCK_SUCCESS;
  if (value + k->code->shared_size > MOST_SHARED) return MOCK_INVALID_VALUE;
  k->code->most_dynamic_shared = value;
  return MOCK_SUCCESS;
}

SUCCEEDS(cuFuncSetCacheConfig)

CUresult cuFuncGetParamInfo(const kernel *k, size_t index, size_t *offset, size_t *size) {
  NEED_CONTEXT;
  if (k->code == NULL) return MOCK_NOT_SUPPORTED;
  if (index >= (size_t)k->code->parameter_count) return MOCK_INVALID_VALUE;
  *offset = k->code->parameters[index].offset;
  *size = k->code->parameters[index].size;
  return MOCK_SUCCESS;
}

// The start of both CUlaunchConfig and, after its function, CUDA_KERNEL_NODE_PARAMS.
typedef struct {
  uint32_t grid[3], block[3], shared;
} geometry;

typedef struct {
  const kernel *kernel;
  geometry size;
  uint8_t frame[];
} launch;

static void run(void *argument) {
  const launch *l = argument;
  CUresult error = MOCK_INVALID_HANDLE;
  if (l->kernel->module->unloaded) {
    fputs("mock CUDA driver: a kernel runs after its module was unloaded\n", stderr);
  } else if (l->kernel->code == NULL) {
    fputs("mock CUDA driver: a kernel has no PTX to interpret; compile it with line information\n", stderr);
    error = MOCK_NOT_SUPPORTED;
  } else {
    error = ptx_run(l->kernel->code, l->size.grid, l->size.block, l->size.shared, l->frame);
  }
  if (error != MOCK_SUCCESS) mock_fault(error);
}

// The arguments are either a pointer to each, or in extra one buffer that is laid out like the frame.
static mock_work *new_launch(const kernel *k, geometry size, void **arguments, void **extra) {
  const ptx_function *f = k->code != NULL ? k->code : &(ptx_function){0};
  launch *l = calloc(1, sizeof *l + f->frame_size);
  l->kernel = k, l->size = size;
  for (int i = 0; i < f->parameter_count; i++) {
    ptx_parameter p = f->parameters[i];
    memcpy(l->frame + p.offset, arguments != NULL ? arguments[i] : (char *)extra[1] + p.offset, p.size);
  }
  return mock_new_work(run, l);
}

// Returns the work of a graph's node, from its CUDA_KERNEL_NODE_PARAMS.
mock_work *mock_kernel_work(const void *node_params) {
  const struct {
    kernel *kernel;
    geometry size;
    void **arguments, **extra;
  } *p = node_params;
  return new_launch(p->kernel, p->size, p->arguments, p->extra);
}

static CUresult enqueue(const kernel *k, geometry g, CUstream stream, void **arguments, void **extra) {
  TRY(check(k->module));
  if (k->code == NULL) return mock_enqueue_work(stream, new_launch(k, g, arguments, extra));
  uint64_t threads = (uint64_t)g.block[0] * g.block[1] * g.block[2];
  if (threads == 0 || threads > k->code->most_threads || g.shared > k->code->most_dynamic_shared) return MOCK_INVALID_VALUE;
  if (g.grid[0] - 1 >= INT32_MAX || g.grid[1] - 1 >= 65535 || g.grid[2] - 1 >= 65535) return MOCK_INVALID_VALUE;
  return mock_enqueue_work(stream, new_launch(k, g, arguments, extra));
}

CUresult cuLaunchKernel(const kernel *k, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y, unsigned z,
                        unsigned shared, CUstream stream, void **arguments, void **extra) {
  NEED_CONTEXT;
  return enqueue(k, (geometry){{grid_x, grid_y, grid_z}, {x, y, z}, shared}, stream, arguments, extra);
}

typedef struct {
  geometry size;
  CUstream stream;
} launch_config;

CUresult cuLaunchKernelEx(const launch_config *config, const kernel *k, void **arguments, void **extra) {
  NEED_CONTEXT;
  return enqueue(k, config->size, config->stream, arguments, extra);
}

// NVRTC asks for the driver's private cache of compiled code, and does without it.
CUresult cuGetExportTable(const void **table) {
  *table = NULL;
  return MOCK_NOT_SUPPORTED;
}

// XLA asks so that a kernel may start before the kernel that it follows has ended. Here none does.
CUresult cuGraphNodeGetType(void *node, int *type) {
  enum { EMPTY = 5 };
  *type = EMPTY;
  return MOCK_SUCCESS;
}
