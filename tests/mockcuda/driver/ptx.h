// An interpreter of PTX, the assembly language that NVRTC compiles to. With it a launch above the mock runs the
// code that NVIDIA's compiler really made, and every access to memory is checked.
#ifndef PTX_H
#define PTX_H

#include "mock.h"

// A type's kind is the first letter of its name: b, u, s or f, or p for a predicate and h for bf16.
typedef struct {
  char kind;
  int bits;
  bool pair;  // f16x2 and bf16x2
} ptx_type;

#define PTX_OPCODES(X)                                                                                              \
  X(unknown) X(mov) X(ld) X(st) X(cvta) X(cvt) X(add) X(sub) X(mul) X(mad) X(fma) X(div) X(rem) X(abs) X(neg) X(min) \
  X(max) X(and) X(or) X(xor) X(not) X(shl) X(shr) X(shf) X(popc) X(clz) X(brev) X(bfind) X(bfe) X(bfi) X(prmt)      \
  X(setp) X(selp) X(copysign) X(testp) X(sqrt) X(rsqrt) X(rcp) X(ex2) X(lg2) X(sin) X(cos) X(tanh) X(atom) X(red)   \
  X(bra) X(brx) X(call) X(ret) X(exit) X(trap) X(bar) X(barrier) X(membar) X(fence) X(nanosleep) X(shfl) \
  X(isspacep) X(griddepcontrol)

// The suffixes that change what an instruction does here. ptx_names.c lists the harmless ones too.
#define PTX_SUFFIXES(X)                                                                                             \
  X(shared) X(local) X(param) X(to) X(lo) X(hi) X(wide) X(ftz) X(sat) X(NaN) X(rz) X(rm) X(rp) X(rni) X(rzi) X(rmi) \
  X(rpi) X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(ls) X(hs) X(equ) X(neu) X(ltu) X(leu) X(gtu) X(geu) X(num) X(nan)    \
  X(and) X(or) X(xor) X(add) X(min) X(max) X(cas) X(exch) X(inc) X(dec) X(l) X(wrap) X(shiftamt) X(up) X(down)      \
  X(bfly) X(warp) X(finite) X(infinite) X(number) X(notanumber)

#define PTX_OPCODE(name) OP_##name,
#define PTX_SUFFIX(name) SUFFIX_##name,
typedef enum { PTX_OPCODES(PTX_OPCODE) } ptx_opcode;
enum { PTX_SUFFIXES(PTX_SUFFIX) };
#define HAS(instruction, suffix) ((instruction)->suffixes >> SUFFIX_##suffix & 1)

// An operand's value is its offset plus what its base and index select.
typedef struct {
  enum { PTX_CONSTANT, PTX_REGISTER, PTX_NEGATED, PTX_FRAME, PTX_SPECIAL } base;
  uint32_t index;
  uint64_t offset;
} ptx_operand;

// The special registers. Each of the first four has x, y and z.
enum { PTX_TID = 0, PTX_NTID = 3, PTX_CTAID = 6, PTX_NCTAID = 9, PTX_LANEID = 12, PTX_SPECIALS };

typedef struct {
  ptx_opcode opcode;
  uint64_t suffixes;
  ptx_type type, source;  // the first and the second type in its name
  ptx_operand guard;
  ptx_operand *operands;  // with vectors flattened
  int count, results;     // results: how many of them the first written operand holds
  char *name;
} ptx_instruction;

// A parameter lies in its function's frame.
typedef struct {
  uint32_t offset, size;
} ptx_parameter;

typedef struct ptx_function {
  struct ptx_module *module;
  char *name;
  bool is_kernel, loaded;  // The driver loads a kernel only when it is asked for.
  ptx_parameter *parameters;  // the result, if there is one, comes first
  int parameter_count, result_count;
  ptx_instruction *code;
  int length;
  uint32_t registers, frame_size, shared_size, most_threads, most_dynamic_shared;
} ptx_function;

typedef struct ptx_module {
  ptx_function **functions;
  int function_count;
  uint8_t *globals;
  uint32_t globals_size, shared_size;
} ptx_module;

// Generic addresses of what is not device memory. The dynamic part of shared memory has a fixed offset.
#define PTX_SHARED_WINDOW ((uint64_t)0x10 << 56)
#define PTX_LOCAL_WINDOW ((uint64_t)0x20 << 56)
#define PTX_GLOBALS_WINDOW ((uint64_t)0x30 << 56)
enum { PTX_DYNAMIC_SHARED = 1 << 24 };

// ptx_names.c.
bool ptx_read_type(const char *name, ptx_type *type);
void ptx_read_name(ptx_instruction *in);
// Also looks at the operands, once they are read.
bool ptx_is_modelled(const ptx_instruction *in);

// ptx_parse.c. Parsing returns NULL, with a message in log, for what it does not understand.
ptx_module *ptx_parse(const char *text, char *log, size_t log_size);
void ptx_free(ptx_module *module);

// ptx_compute.c: instructions that only turn values into a value.
uint64_t ptx_extend(uint64_t value, ptx_type type);
// Returns false for an instruction that it does not know.
bool ptx_compute(const ptx_instruction *in, const uint64_t *sources, uint64_t *result);
uint64_t ptx_combine_atomically(const ptx_instruction *in, uint64_t old, uint64_t b, uint64_t c);

// ptx_run.c. The frame holds the kernel's arguments. A fault is described on the standard error.
CUresult ptx_run(const ptx_function *kernel, const uint32_t grid[3], const uint32_t block[3], uint32_t dynamic_shared,
                 const uint8_t *frame);

#endif
