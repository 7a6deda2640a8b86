// Reads PTX into instructions whose names are all resolved.
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>

#include "ptx.h"

#define APPEND(array, count) (*((array) = realloc((array), ((count) + 1) * sizeof *(array)), &(array)[(count)++]))

// A name in scope. One declared as %r<5> has a count, and stands for %r0 to %r4.
typedef struct {
  char *name;
  uint32_t count;
  ptx_operand value;
} symbol;

// A label, or a list of them for an indirect branch.
typedef struct {
  char *name;
  int position;
  ptx_operand *targets;
  int target_count;
} label;

typedef struct {
  const char *text, *next;
  char token[1024];
  ptx_module *module;
  ptx_function *function;
  symbol *symbols;
  label *labels;
  int symbol_count, label_count;
  char *log;
  size_t log_size;
  jmp_buf failed;
} parser;

static _Noreturn void fail(parser *p, const char *problem, const char *subject) {
  int line = 1;
  for (const char *c = p->text; c < p->next; c++) line += *c == '\n';
  snprintf(p->log, p->log_size, "PTX line %d: %s '%s'", line, problem, subject);
  longjmp(p->failed, 1);
}

static bool in_word(char c) { return isalnum((unsigned char)c) || (c != 0 && strchr("_$%.", c)); }

static void skip_line(parser *p) { p->next += strcspn(p->next, "\n"); }

static void advance(parser *p) {
  for (;;) {
    p->next += strspn(p->next, " \t\r\n");
    if (strncmp(p->next, "//", 2) != 0) break;
    skip_line(p);
  }
  const char *end = p->next;
  while (in_word(*end) || strncmp(end, "::", 2) == 0) end += *end == ':' ? 2 : 1;
  if (end == p->next && *end != 0) end++;
  snprintf(p->token, sizeof p->token, "%.*s", (int)(end - p->next), p->next);
  p->next = end;
}

static bool at(parser *p, const char *token) { return strcmp(p->token, token) == 0; }

static bool accept(parser *p, const char *token) {
  if (!at(p, token)) return false;
  advance(p);
  return true;
}

static void expect(parser *p, const char *token) {
  if (!accept(p, token)) fail(p, "syntax error near", p->token);
}

static void skip_past(parser *p, const char *token) {
  while (!accept(p, token)) {
    if (at(p, "")) fail(p, "the text ends before", token);
    advance(p);
  }
}

static char *take(parser *p) {
  if (!in_word(p->token[0])) fail(p, "syntax error near", p->token);
  char *word = strdup(p->token);
  advance(p);
  return word;
}

// A float is written as its bits, after 0f or 0d.
static uint64_t number(parser *p) {
  bool negative = accept(p, "-"), bits = p->token[0] == '0' && p->token[1] != 0 && strchr("fFdD", p->token[1]);
  char *end;
  uint64_t value = bits ? strtoull(p->token + 2, &end, 16) : strtoull(p->token, &end, 0);
  if (!isdigit((unsigned char)p->token[0]) || (*end != 0 && *end != 'U')) fail(p, "expected a number near", p->token);
  advance(p);
  return negative ? -value : value;
}

static void declare(parser *p, char *name, uint32_t count, ptx_operand value) {
  symbol s = {name, count, value};
  APPEND(p->symbols, p->symbol_count) = s;
}

static void leave_scope(parser *p, int symbol_count) {
  while (p->symbol_count > symbol_count) free(p->symbols[--p->symbol_count].name);
}

static bool look_up(parser *p, const char *name, ptx_operand *value) {
  for (int i = p->symbol_count - 1; i >= 0; i--) {
    symbol *s = &p->symbols[i];
    size_t length = strlen(s->name);
    if (strncmp(name, s->name, length) != 0) continue;
    char *end = (char *)name + length;
    uint32_t member = s->count > 0 && isdigit((unsigned char)*end) ? strtoul(end, &end, 10) : s->count;
    if (*end == 0 && (s->count == 0 || member < s->count)) {
      *value = s->value;
      value->index += member;
      return true;
    }
  }
  static const char *const specials[PTX_SPECIALS] = {
      "%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z",
      "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid"};
  for (int i = 0; i < PTX_SPECIALS; i++) {
    if (strcmp(name, specials[i]) == 0) return *value = (ptx_operand){PTX_SPECIAL, i}, true;
  }
  if (strcmp(name, "WARP_SZ") == 0) return *value = (ptx_operand){.offset = 32}, true;
  if (strcmp(name, "_") == 0) return *value = (ptx_operand){0}, true;
  return false;
}

static uint32_t reserve(uint32_t *size, uint32_t bytes, uint32_t alignment) {
  uint32_t offset = (*size + alignment - 1) / alignment * alignment;
  *size = offset + bytes;
  return offset;
}

static ptx_operand operand(parser *p);

static void initialize(parser *p, uint32_t offset, uint32_t end, uint32_t element) {
  bool list = accept(p, "{");
  do {
    uint64_t value = operand(p).offset;
    if (offset + element > end) fail(p, "too many values before", p->token);
    memcpy(p->module->globals + offset, &value, element);
    offset += element;
  } while (list && accept(p, ","));
  if (list) expect(p, "}");
}

// Reads the declaration of a variable in memory, from its state space on.
static ptx_parameter variable(parser *p) {
  bool shared = at(p, ".shared"), global = at(p, ".global") || at(p, ".const");
  uint32_t alignment = 0, count = 1;
  ptx_type type = {0};
  bool pointer = false;  // What follows .ptr describes the memory that is pointed to.
  for (advance(p); p->token[0] == '.';) {
    pointer |= at(p, ".ptr");
    if (accept(p, ".align")) {
      uint32_t value = number(p);
      if (!pointer) alignment = value;
    } else {
      ptx_read_type(p->token + 1, &type);
      advance(p);
    }
  }
  if (type.bits < 8 || (!p->function && !shared && !global)) fail(p, "cannot declare", p->token);
  char *name = take(p);
  while (accept(p, "[")) {
    count *= at(p, "]") ? 0 : number(p);
    expect(p, "]");
  }
  uint32_t element = type.bits / 8, size = count * element;
  alignment = alignment ? alignment : element;

  ptx_module *m = p->module;
  ptx_operand address = {0};
  if (shared && count == 0) {
    address.offset = PTX_DYNAMIC_SHARED;
  } else if (shared) {
    address.offset = reserve(&m->shared_size, size, alignment);
    if (p->function) p->function->shared_size += size;
  } else if (global) {
    uint32_t offset = reserve(&m->globals_size, size, alignment);
    m->globals = realloc(m->globals, m->globals_size + 1);
    memset(m->globals + offset, 0, size);
    if (accept(p, "=")) initialize(p, offset, offset + size, element);
    address.offset = PTX_GLOBALS_WINDOW + offset;
  } else {
    address = (ptx_operand){PTX_FRAME, .offset = reserve(&p->function->frame_size, size, alignment)};
  }
  declare(p, name, 0, address);
  return (ptx_parameter){address.offset, size};
}

static void registers(parser *p) {
  while (p->token[0] == '.') advance(p);
  do {
    char *name = take(p);
    uint32_t count = 0;
    if (accept(p, "<")) {
      count = number(p);
      expect(p, ">");
    }
    declare(p, name, count, (ptx_operand){PTX_REGISTER, p->function->registers});
    p->function->registers += count ? count : 1;
  } while (accept(p, ","));
  expect(p, ";");
}

// Returns the index of a label, which may be defined later.
static int label_named(parser *p, const char *name) {
  for (int i = p->label_count - 1; i >= 0; i--) {
    if (strcmp(p->labels[i].name, name) == 0) return i;
  }
  label l = {strdup(name), -1};
  APPEND(p->labels, p->label_count) = l;
  return p->label_count - 1;
}

static ptx_operand label_operand(parser *p) {
  ptx_operand target = {.offset = label_named(p, p->token)};
  advance(p);
  return target;
}

static ptx_operand operand(parser *p) {
  bool negated = accept(p, "!"), address = accept(p, "["), generic = accept(p, "generic") && accept(p, "(");
  ptx_operand value = {0};
  if (at(p, "-") || isdigit((unsigned char)p->token[0])) {
    value.offset = number(p);
  } else if (look_up(p, p->token, &value)) {
    advance(p);
  } else {
    fail(p, "unknown symbol", p->token);
  }
  if (generic) expect(p, ")");
  if (accept(p, "+")) value.offset += number(p);
  if (address) expect(p, "]");
  if (negated) value.base = PTX_NEGATED;
  return value;
}

// Adds operands up to the closing token, and returns how many.
static int group(parser *p, ptx_instruction *in, const char *closing) {
  int before = in->count;
  for (; !accept(p, closing); accept(p, ",")) {
    ptx_operand member = operand(p);
    APPEND(in->operands, in->count) = member;
  }
  return in->count - before;
}

// A call's operands are its result, the function and its arguments.
static void operands(parser *p, ptx_instruction *in) {
  for (bool first = true; !accept(p, ";"); first = false, accept(p, ",")) {
    int before = in->count;
    if (accept(p, "{")) {
      group(p, in, "}");
    } else if (accept(p, "(")) {
      group(p, in, ")");
    } else {
      do {
        ptx_operand value = in->opcode == OP_bra || (in->opcode == OP_brx && !first) ? label_operand(p) : operand(p);
        APPEND(in->operands, in->count) = value;
      } while (accept(p, "|"));
      if (in->opcode == OP_call) continue;
    }
    if (first) in->results = in->count - before;
  }
}

static void statement(parser *p) {
  ptx_instruction in = {.guard = accept(p, "@") ? operand(p) : (ptx_operand){.offset = 1}};
  in.name = take(p);
  if (accept(p, ":")) {
    int index = label_named(p, in.name);
    free(in.name);
    p->labels[index].position = p->function->length;
    for (bool more = accept(p, ".branchtargets"); more; more = !accept(p, ";") && accept(p, ",")) {
      ptx_operand target = label_operand(p);
      APPEND(p->labels[index].targets, p->labels[index].target_count) = target;
    }
    return;
  }
  ptx_read_name(&in);
  APPEND(p->function->code, p->function->length) = in;
  ptx_instruction *added = &p->function->code[p->function->length - 1];
  operands(p, added);
  if (!ptx_is_modelled(added)) added->opcode = OP_unknown;
}

static bool skip_directive(parser *p) {
  if (at(p, ".version") || at(p, ".target") || at(p, ".address_size") || at(p, ".file") || at(p, ".loc") || at(p, ".pragma")) {
    skip_line(p);
    advance(p);
  } else if (at(p, ".section")) {
    skip_past(p, "}");
  } else {
    return accept(p, ".visible") || accept(p, ".extern") || accept(p, ".weak") || accept(p, ".common");
  }
  return true;
}

static void block(parser *p) {
  int outer = p->symbol_count;
  while (!accept(p, "}")) {
    if (skip_directive(p)) continue;
    if (accept(p, "{")) {
      block(p);
    } else if (at(p, ".reg") || strncmp(p->token, ".reg.", 5) == 0) {
      registers(p);
    } else if (p->token[0] == '.') {
      variable(p);
      expect(p, ";");
    } else {
      statement(p);
    }
  }
  leave_scope(p, outer);
}

// Turns each branch's labels into positions. An indirect branch gets its whole list as operands.
static void link_branches(parser *p) {
  for (ptx_instruction *in = p->function->code; in < p->function->code + p->function->length; in++) {
    if (in->opcode != OP_bra && in->opcode != OP_brx) continue;
    if (in->opcode == OP_brx) {
      label *list = &p->labels[in->operands[--in->count].offset];
      for (int i = 0; i < list->target_count; i++) APPEND(in->operands, in->count) = list->targets[i];
    }
    for (int i = in->opcode == OP_brx; i < in->count; i++) {
      label *l = &p->labels[in->operands[i].offset];
      if (l->position < 0) fail(p, "unknown label", l->name);
      in->operands[i].offset = l->position;
    }
  }
}

static void forget_labels(parser *p) {
  for (int i = 0; i < p->label_count; i++) {
    free(p->labels[i].name);
    free(p->labels[i].targets);
  }
  p->label_count = 0;
}

static void parameters(parser *p) {
  for (; !accept(p, ")"); accept(p, ",")) {
    if (!at(p, ".param")) fail(p, "expected .param, got", p->token);
    ptx_parameter parameter = variable(p);
    APPEND(p->function->parameters, p->function->parameter_count) = parameter;
  }
}

static void function(parser *p) {
  ptx_module *m = p->module;
  ptx_function *f = p->function = calloc(1, sizeof *f);
  *f = (ptx_function){m, .is_kernel = at(p, ".entry"), .most_threads = 1024};
  APPEND(m->functions, m->function_count) = f;
  advance(p);

  declare(p, strdup(""), 0, (ptx_operand){.offset = m->function_count - 1});
  int outer = p->symbol_count;
  if (accept(p, "(")) parameters(p);
  f->result_count = f->parameter_count;
  f->name = take(p);
  ptx_operand declared;
  if (look_up(p, f->name, &declared)) {  // Calls since its prototype must find this definition.
    m->functions[m->function_count - 1] = m->functions[declared.offset];
    m->functions[declared.offset] = f;
  } else {
    free(p->symbols[outer - 1].name);
    p->symbols[outer - 1].name = strdup(f->name);
  }
  if (accept(p, "(")) parameters(p);
  while (p->token[0] == '.') {
    bool limit = at(p, ".maxntid") || at(p, ".reqntid");
    uint32_t product = 1;
    for (advance(p); isdigit((unsigned char)p->token[0]); accept(p, ",")) product *= number(p);
    if (limit) f->most_threads = product;
  }
  if (!accept(p, ";")) {
    expect(p, "{");
    block(p);
    link_branches(p);
    forget_labels(p);
  }
  f->most_dynamic_shared = (48 << 10) - f->shared_size;
  leave_scope(p, outer);
  p->function = NULL;
}

ptx_module *ptx_parse(const char *text, char *log, size_t log_size) {
  parser *p = calloc(1, sizeof *p);
  *p = (parser){text, text, .module = calloc(1, sizeof(ptx_module)), .log = log, .log_size = log_size};
  if (setjmp(p->failed) == 0) {
    for (advance(p); !at(p, "");) {
      if (skip_directive(p)) continue;
      if (at(p, ".entry") || at(p, ".func")) {
        function(p);
      } else {
        variable(p);
        expect(p, ";");
      }
    }
  } else {
    ptx_free(p->module);
    p->module = NULL;
  }
  ptx_module *module = p->module;
  leave_scope(p, 0);
  forget_labels(p);
  free(p->symbols);
  free(p->labels);
  free(p);
  return module;
}

void ptx_free(ptx_module *module) {
  if (module == NULL) return;
  for (int i = 0; i < module->function_count; i++) {
    ptx_function *f = module->functions[i];
    for (int j = 0; j < f->length; j++) {
      free(f->code[j].name);
      free(f->code[j].operands);
    }
    free(f->code);
    free(f->parameters);
    free(f->name);
    free(f);
  }
  free(module->functions);
  free(module->globals);
  free(module);
}
