// Reads the name of an instruction. One that has a suffix, or a type, which the interpreter does not model for it
// becomes OP_unknown, and fails if it runs.
#include "ptx.h"

// Blocks run one after another on one thread, so scopes, orders and hints for caches change nothing.
#define SPACES "global shared local param const cta func entry "
#define ORDERS "volatile weak relaxed acquire release acq_rel sc gpu sys gl "
#define HINTS "nc ca cg cs lu cv wb wt L1 L2 evict_normal evict_first evict_last no_allocate 64B 128B 256B "
#define ROUNDING "rn rz rm rp ftz "
#define ATOMICS SPACES ORDERS "and or xor add min max cas exch inc dec noftz"

static const char *const modelled[] = {
    [OP_ld] = SPACES ORDERS HINTS "v2 v4", [OP_st] = SPACES ORDERS HINTS "v2 v4",
    [OP_atom] = ATOMICS, [OP_red] = ATOMICS,
    [OP_cvta] = SPACES "to", [OP_isspacep] = "global shared local",
    [OP_cvt] = ROUNDING "rni rzi rmi rpi sat",
    [OP_add] = ROUNDING "sat", [OP_sub] = ROUNDING "sat", [OP_fma] = ROUNDING "sat",
    [OP_mul] = ROUNDING "sat lo hi wide", [OP_mad] = ROUNDING "sat lo hi wide",
    [OP_div] = ROUNDING "approx full", [OP_sqrt] = ROUNDING "approx", [OP_rcp] = ROUNDING "approx",
    [OP_rsqrt] = "ftz approx", [OP_ex2] = "ftz approx", [OP_lg2] = "ftz approx",
    [OP_sin] = "ftz approx", [OP_cos] = "ftz approx", [OP_tanh] = "approx",
    [OP_abs] = "ftz", [OP_neg] = "ftz", [OP_min] = "ftz NaN", [OP_max] = "ftz NaN",
    [OP_shf] = "l r wrap clamp", [OP_bfind] = "shiftamt",
    [OP_setp] = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz",
    [OP_testp] = "finite infinite number notanumber",
    [OP_bra] = "uni", [OP_brx] = "idx uni", [OP_call] = "uni", [OP_ret] = "uni",
    [OP_bar] = "sync cta warp", [OP_barrier] = "sync cta aligned",
    [OP_membar] = "cta gl sys", [OP_fence] = "cta " ORDERS,
    [OP_shfl] = "sync up down bfly idx",
    [OP_griddepcontrol] = "wait launch_dependents",  // No kernel here starts before the last has ended.
};

static bool lists(const char *words, const char *word) {
  size_t length = strlen(word);
  for (const char *at = words; at != NULL && (at = strstr(at, word)) != NULL; at++) {
    if ((at == words || at[-1] == ' ') && (at[length] == ' ' || at[length] == 0)) return true;
  }
  return false;
}

bool ptx_read_type(const char *name, ptx_type *type) {
  if (!lists("pred b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64 bf16 f16x2 bf16x2", name)) return false;
  bool bfloat = name[1] == 'f';
  *type = name[0] == 'p' ? (ptx_type){'p', 1} : (ptx_type){bfloat ? 'h' : name[0], atoi(name + 1 + bfloat), strchr(name, 'x') != NULL};
  return true;
}

void ptx_read_name(ptx_instruction *in) {
#define QUOTED(name) #name,
  static const char *const opcodes[] = {PTX_OPCODES(QUOTED) NULL}, *const suffixes[] = {PTX_SUFFIXES(QUOTED) NULL};
  char *copy = strdup(in->name), *rest;
  char *part = strtok_r(copy, ".:", &rest);
  for (int i = 0; part && opcodes[i]; i++) {
    if (strcmp(part, opcodes[i]) == 0) in->opcode = i;
  }
  while (part && (part = strtok_r(NULL, ".:", &rest))) {
    if (!in->source.kind && ptx_read_type(part, in->type.kind ? &in->source : &in->type)) continue;
    if (!lists(modelled[in->opcode], part)) in->opcode = OP_unknown;
    for (int i = 0; suffixes[i]; i++) {
      if (strcmp(part, suffixes[i]) == 0) in->suffixes |= (uint64_t)1 << i;
    }
  }
  free(copy);
}

bool ptx_is_modelled(const ptx_instruction *in) {
  bool is_float = in->type.kind == 'f' || in->type.kind == 'h';
  switch (in->opcode) {
    case OP_unknown: return false;
    case OP_cvt: case OP_ld: case OP_st: case OP_mov: return true;
    case OP_bar: case OP_barrier:  // Only barrier 0 of a whole block, or that of a warp.
      return in->count == 1 && (HAS(in, warp) || (in->operands[0].base == PTX_CONSTANT && in->operands[0].offset == 0));
    case OP_min: case OP_max: return in->count == 3;
    default: return (is_float || !HAS(in, sat)) && !in->source.kind && !(in->type.pair && (in->opcode == OP_atom || in->opcode == OP_red));
  }
}
