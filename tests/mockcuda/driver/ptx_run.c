// Runs a kernel. Blocks go from the last to the first, and the threads of a block take short turns of uneven
// length, so that code which depends on an order, or lacks an atomic or a barrier, goes wrong.
#include <fenv.h>
#include <stdio.h>

#include "ptx.h"

enum { WARP = 32, DEEPEST_CALLS = 32, JUNK = 0xa5, MOST_SOURCES = 8 };
enum { MISALIGNED_ADDRESS = 716, ILLEGAL_INSTRUCTION = 715, LAUNCH_FAILED = 719 };

typedef struct {
  const ptx_function *function;
  int next;                    // the position of the next instruction
  uint32_t registers, memory;  // where its parts of the thread's begin
} frame;

typedef struct {
  enum { RUNNING, AT_BARRIER, AT_WARP, EXITED } state;
  uint32_t specials[PTX_SPECIALS];
  frame frames[DEEPEST_CALLS], *top;
  uint64_t *registers, shuffled;
  uint8_t *memory;
  uint32_t register_capacity, memory_capacity;
} thread;

typedef struct {
  const ptx_module *module;
  thread *threads;
  uint32_t thread_count, dynamic_shared_size, turn;
  uint8_t *shared, *dynamic_shared;
  CUresult fault;
} block;

static const ptx_instruction *current(const thread *t) { return &t->top->function->code[t->top->next - 1]; }

static void fault(block *b, const thread *t, CUresult error, const char *problem, uint64_t address) {
  fprintf(stderr, "mock CUDA driver: %s (%#llx) at %s in %s, block %u, thread %u\n", problem, (unsigned long long)address,
          current(t)->name, t->top->function->name, t->specials[PTX_CTAID], t->specials[PTX_TID]);
  b->fault = error;
}

static uint64_t get(const thread *t, ptx_operand o) {
  switch (o.base) {
    case PTX_REGISTER: return t->registers[t->top->registers + o.index] + o.offset;
    case PTX_NEGATED: return ~t->registers[t->top->registers + o.index] & 1;
    case PTX_FRAME: return t->top->memory + o.offset;
    case PTX_SPECIAL: return t->specials[o.index];
    default: return o.offset;
  }
}

static void set(thread *t, ptx_operand o, uint64_t value) {
  if (o.base == PTX_REGISTER) t->registers[t->top->registers + o.index] = value;
}

static void start_frame(thread *t, const ptx_function *f, uint32_t registers, uint32_t memory) {
  *t->top = (frame){f, 0, registers, memory};
  if (registers + f->registers >= t->register_capacity) {
    t->registers = realloc(t->registers, (t->register_capacity = registers + f->registers + 1) * sizeof(uint64_t));
  }
  if (memory + f->frame_size >= t->memory_capacity) t->memory = realloc(t->memory, t->memory_capacity = memory + f->frame_size + 1);
  memset(t->memory + memory, JUNK, f->frame_size);
}

static uint64_t window_of(const ptx_instruction *in) {
  return HAS(in, shared) ? PTX_SHARED_WINDOW : HAS(in, local) || HAS(in, param) ? PTX_LOCAL_WINDOW : 0;
}

static uint8_t *within(uint8_t *memory, uint64_t capacity, uint64_t offset, size_t size) {
  return offset <= capacity && size <= capacity - offset ? memory + offset : NULL;
}

// Returns NULL after a fault.
static uint8_t *locate(block *b, thread *t, const ptx_instruction *in, ptx_operand operand, size_t size) {
  uint64_t address = window_of(in) ? window_of(in) + (uint32_t)get(t, operand) : get(t, operand);
  uint64_t window = address >> 56 << 56, offset = address - window;
  uint8_t *found;
  if (window == PTX_LOCAL_WINDOW && (in->opcode == OP_atom || in->opcode == OP_red)) {
    found = NULL;  // A GPU has no atomic operations there.
  } else if (window == PTX_LOCAL_WINDOW) {
    found = within(t->memory, t->top->memory + t->top->function->frame_size, offset, size);
  } else if (window == PTX_SHARED_WINDOW && offset < PTX_DYNAMIC_SHARED) {
    found = within(b->shared, b->module->shared_size, offset, size);
  } else if (window == PTX_SHARED_WINDOW) {
    found = within(b->dynamic_shared, b->dynamic_shared_size, offset - PTX_DYNAMIC_SHARED, size);
  } else if (window == PTX_GLOBALS_WINDOW) {
    found = within(b->module->globals, b->module->globals_size, offset, size);
  } else {
    found = mock_device_memory(address, size);
  }
  if (found == NULL) {
    fault(b, t, MOCK_ILLEGAL_ADDRESS, "an illegal address", address);
  } else if (address % size != 0 && !HAS(in, param)) {
    fault(b, t, MISALIGNED_ADDRESS, "a misaligned address", address);
  }
  return b->fault ? NULL : found;
}

static void access_memory(block *b, thread *t, const ptx_instruction *in) {
  const ptx_operand *o = in->operands;
  size_t size = (in->type.bits << in->type.pair) / 8;
  bool vector = in->opcode == OP_ld || in->opcode == OP_st;
  int count = vector ? in->count - 1 : 1, address = in->opcode == OP_ld ? count : in->opcode == OP_atom;
  uint8_t *memory = locate(b, t, in, o[address], count * size);
  for (int i = 0; memory != NULL && i < count; i++, memory += size) {
    uint64_t old = 0, value;
    memcpy(&old, memory, size);
    if (in->opcode != OP_ld) {
      value = get(t, o[address + 1 + i]);
      if (!vector) value = ptx_combine_atomically(in, old, value, get(t, o[in->count - 1]));
      memcpy(memory, &value, size);
    }
    if (address > 0) set(t, o[i], ptx_extend(old, in->type));
  }
}

// A move may also split a register into a vector, or join one.
static void move(thread *t, const ptx_instruction *in) {
  int sources = in->count - in->results;
  ptx_type from = {'b', in->type.bits / sources}, to = {'b', in->type.bits / in->results};
  uint64_t value = 0;
  for (int i = 0; i < sources; i++) value |= ptx_extend(get(t, in->operands[in->results + i]), from) << i * from.bits;
  for (int i = 0; i < in->results; i++) set(t, in->operands[i], ptx_extend(value >> i * to.bits, to));
}

static void call(block *b, thread *t, const ptx_instruction *in) {
  const ptx_function *callee = b->module->functions[in->operands[in->results].offset];
  frame *caller = t->top;
  if (callee->length == 0 || caller == t->frames + DEEPEST_CALLS - 1) {
    return fault(b, t, ILLEGAL_INSTRUCTION, "a call too deep, or of a function that is not modelled", 0);
  }
  t->top++;
  start_frame(t, callee, caller->registers + caller->function->registers, (caller->memory + caller->function->frame_size + 15) & ~15u);
  for (int i = in->results; i < callee->parameter_count; i++) {
    memcpy(t->memory + t->top->memory + callee->parameters[i].offset, t->memory + caller->memory + in->operands[i + 1].offset,
           callee->parameters[i].size);
  }
}

static void leave(thread *t) {
  if (t->top == t->frames) {
    t->state = EXITED;
    return;
  }
  frame *callee = t->top--;
  for (int i = 0; i < callee->function->result_count; i++) {
    ptx_parameter result = callee->function->parameters[i];
    memcpy(t->memory + get(t, current(t)->operands[i]), t->memory + callee->memory + result.offset, result.size);
  }
}

static void compute(block *b, thread *t, const ptx_instruction *in) {
  uint64_t sources[MOST_SOURCES] = {0}, result;
  for (int i = in->results; i < in->count && i - in->results < MOST_SOURCES; i++) sources[i - in->results] = get(t, in->operands[i]);
  if (in->opcode == OP_unknown || !ptx_compute(in, sources, &result)) {
    return fault(b, t, ILLEGAL_INSTRUCTION, "an instruction that is not modelled", 0);
  }
  set(t, in->operands[0], result);
}

static void step(block *b, thread *t) {
  if (t->top->next == t->top->function->length) return leave(t);
  const ptx_instruction *in = &t->top->function->code[t->top->next++];
  const ptx_operand *o = in->operands;
  if (!(get(t, in->guard) & 1)) return;
  switch (in->opcode) {
    case OP_ld: case OP_st: case OP_atom: case OP_red: access_memory(b, t, in); break;
    case OP_mov: move(t, in); break;
    case OP_cvta: set(t, o[0], HAS(in, to) ? get(t, o[1]) - window_of(in) : get(t, o[1]) + window_of(in)); break;
    case OP_isspacep: set(t, o[0], get(t, o[1]) >> 56 << 56 == window_of(in)); break;
    case OP_bra: t->top->next = o[0].offset; break;
    case OP_brx: t->top->next = o[1 + (uint32_t)get(t, o[0]) % (in->count - 1)].offset; break;
    case OP_call: call(b, t, in); break;
    case OP_ret: leave(t); break;
    case OP_exit: t->state = EXITED; break;
    case OP_trap: fault(b, t, LAUNCH_FAILED, "a trap", 0); break;
    case OP_bar: case OP_barrier: t->state = HAS(in, warp) ? AT_WARP : AT_BARRIER; break;
    case OP_shfl: t->shuffled = get(t, o[in->results]), t->state = AT_WARP; break;
    case OP_membar: case OP_fence: case OP_nanosleep: case OP_griddepcontrol: break;
    default: compute(b, t, in);
  }
}

static void finish_shuffle(thread *t, const thread *warp, int lanes) {
  const ptx_instruction *in = current(t);
  int lane = t - warp, distance = get(t, in->operands[in->results + 1]) & 31, control = get(t, in->operands[in->results + 2]);
  int segment = control >> 8 & 31, bound = (lane & segment) | (control & 31 & ~segment);
  int source = HAS(in, up) ? lane - distance : HAS(in, down) ? lane + distance : HAS(in, bfly) ? lane ^ distance : (lane & segment) | (distance & ~segment);
  bool valid = HAS(in, up) ? source >= bound : source <= bound;
  set(t, in->operands[0], !valid ? t->shuffled : source < lanes && warp[source].state == AT_WARP ? warp[source].shuffled : JUNK);
  if (in->results > 1) set(t, in->operands[1], valid);
}

// Lets threads go on once none can run: first those that wait for their warp, and only then those at the barrier.
static bool release(block *b) {
  for (uint32_t i = 0; i < b->thread_count; i++) {
    thread *t = &b->threads[i];
    if (t->state == AT_WARP && current(t)->opcode == OP_shfl) finish_shuffle(t, t - i % WARP, b->thread_count - i / WARP * WARP);
  }
  for (unsigned waiting = AT_WARP; waiting >= AT_BARRIER; waiting--) {
    bool any = false;
    for (thread *t = b->threads; t < b->threads + b->thread_count; t++) {
      if (t->state == waiting) t->state = RUNNING, any = true;
    }
    if (any) return true;
  }
  return false;
}

static void run_block(block *b) {
  for (bool ran = true; !b->fault && (ran || release(b));) {
    ran = false;
    for (thread *t = b->threads + b->thread_count; t-- > b->threads;) {
      b->turn = b->turn * 1664525 + 1013904223;
      for (int left = 1 + (b->turn >> 26); left > 0 && t->state == RUNNING && !b->fault; left--) step(b, t), ran = true;
    }
  }
}

static void spread(uint64_t index, const uint32_t sizes[3], uint32_t *indices, uint32_t *extents) {
  for (int axis = 0; axis < 3; index /= sizes[axis++]) indices[axis] = index % sizes[axis], extents[axis] = sizes[axis];
}

CUresult ptx_run(const ptx_function *kernel, const uint32_t grid[3], const uint32_t size[3], uint32_t dynamic_shared,
                 const uint8_t *arguments) {
  fesetenv(FE_DFL_ENV);  // This thread may have inherited XLA's, which flushes subnormal numbers.
  block b = {kernel->module, .thread_count = size[0] * size[1] * size[2], .dynamic_shared_size = dynamic_shared};
  b.threads = calloc(b.thread_count, sizeof(thread));
  b.shared = malloc(b.module->shared_size + 1);
  b.dynamic_shared = malloc(dynamic_shared + 1);
  for (uint64_t index = (uint64_t)grid[0] * grid[1] * grid[2]; index-- > 0 && !b.fault;) {
    memset(b.shared, JUNK, b.module->shared_size);
    memset(b.dynamic_shared, JUNK, dynamic_shared);
    for (uint32_t i = 0; i < b.thread_count; i++) {
      thread *t = &b.threads[i];
      t->state = RUNNING, t->top = t->frames, t->specials[PTX_LANEID] = i % WARP;
      spread(i, size, t->specials + PTX_TID, t->specials + PTX_NTID);
      spread(index, grid, t->specials + PTX_CTAID, t->specials + PTX_NCTAID);
      start_frame(t, kernel, 0, 0);
      memcpy(t->memory, arguments, kernel->frame_size);
    }
    run_block(&b);
  }
  for (uint32_t i = 0; i < b.thread_count; i++) {
    free(b.threads[i].registers);
    free(b.threads[i].memory);
  }
  free(b.threads);
  free(b.shared);
  free(b.dynamic_shared);
  return b.fault;
}
