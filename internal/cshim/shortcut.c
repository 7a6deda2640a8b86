//go:build cgo

#include "shortcut.h"

#include <stdlib.h>
#include <string.h>

#include "ffi.h"
#include "floatmode.h"

enum {
  ARENA = 32 << 10,
  // A site whose calls need Go so often in a row, for memory, cores or an error, stops trying.
  MOST_MISSES = 8,
};

// These are the generated code's xk_arg and xk_thread.
typedef struct {
  void *data;
  int64_t len, step;
} kernel_arg;

typedef struct {
  int64_t fault[4];
  char *top, *end, *stack;
  const void *canceled, *variables;
  int (*spread)(void *, const void *, int64_t, void *);
} kernel_thread;

// Those of the sites, and then the common ones.
static xlacall_shortcut *shortcuts[XLACALL_SHORTCUT_SITES + XLACALL_HANDLERS * XLACALL_COMMON_SHORTCUTS];
static const int32_t *alerts;

void xlacall_install_shortcut(uint32_t place, xlacall_shortcut *shortcut, const int32_t *count) {
  xlacall_shortcut *none = NULL;
  __atomic_store_n(&alerts, count, __ATOMIC_RELAXED);
  if (!__atomic_compare_exchange_n(&shortcuts[place], &none, shortcut, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) free(shortcut);
}

void xlacall_drop_shortcut(uint32_t site) {
  if (site < XLACALL_SHORTCUT_SITES) free(__atomic_exchange_n(&shortcuts[site], NULL, __ATOMIC_ACQUIRE));
}

static int leave_to_go(void *entry, const void *loop, int64_t parts, void *thread) { return 1; }

// It is a function of its own so that only a call that gets this far has the arena in its frame.
static __attribute__((noinline)) int enter(const xlacall_shortcut *s, const kernel_arg *args, const void *variables) {
  struct {
    _Alignas(64) char memory[ARENA];  // The entry rounds the top up, which must not take it past the end.
    uint64_t highest;  // The entry keeps it after the arena's end.
  } arena;
  arena.highest = 0;
  kernel_thread thread = {.top = arena.memory, .end = arena.memory + ARENA, .variables = variables, .spread = leave_to_go};
  uint64_t mode = xlacall_enter_ieee();
  int failed = ((int (*)(const kernel_arg *, int64_t, int64_t, kernel_thread *))s->entry)(args, 0, s->members, &thread);
  if (mode & XLACALL_NON_IEEE_BITS) xlacall_write_float_mode(mode);
  return failed;
}

static inline int same_bytes(const char *a, const char *b, int64_t size) {
  while (size > 0 && a[size - 1] == b[size - 1]) size--;
  return size == 0;
}

// Returns the words after those of the attributes, or null if the frame has others.
static inline const int64_t *match_attributes(const xlacall_shortcut *s, const xlacall_attribute_list *given) {
  const int64_t *word = (const int64_t *)(s + 1);
  if (s->attributes >= 0 && given->count != s->attributes) return NULL;
  for (int i = 0; i < s->attributes; i++) {
    const xlacall_scalar *scalar = given->values[i];
    if (given->kinds[i] != XLACALL_ATTRIBUTE_SCALAR || scalar->element != word[1] || !same_bytes(scalar->value, (const char *)&word[3], word[2]) ||
        given->names[i]->name_size != (size_t)word[0] || !same_bytes(given->names[i]->text, (const char *)&word[4], word[0])) {
      return NULL;
    }
    word += 4 + (word[0] + 7) / 8;
  }
  return word;
}

static enum xlacall_outcome take(xlacall_shortcut *s, const xlacall_frame *frame) {
  if (frame->stage != XLACALL_STAGE_EXECUTE || frame->operands.count != s->operands || frame->results.count != s->results) return XLACALL_NO_SHORTCUT;
  int32_t misses = __atomic_load_n(&s->misses, __ATOMIC_RELAXED);
  if (misses >= MOST_MISSES || __atomic_load_n(__atomic_load_n(&alerts, __ATOMIC_RELAXED), __ATOMIC_RELAXED) != 0) return XLACALL_NO_SHORTCUT;
  const int64_t *word = match_attributes(s, &frame->attributes);
  if (word == NULL) return XLACALL_NO_SHORTCUT;

  void *data[XLACALL_SHORTCUT_ARGS];
  int64_t cleared[XLACALL_SHORTCUT_ARGS];
  for (int i = 0; i < s->operands + s->results; i++) {
    const xlacall_buffer *b = i < s->operands ? frame->operands.buffers[i] : frame->results.buffers[i - s->operands];
    int64_t rank = word[1];
    if (b->element != word[0] || b->rank != rank) return XLACALL_NO_SHORTCUT;
    for (int axis = 0; axis < rank; axis++) {
      if (b->dims[axis] != word[3 + axis]) return XLACALL_NO_SHORTCUT;
    }
    for (int operand = 0; i >= s->operands && operand < s->operands; operand++) {
      if (data[operand] == b->data) return XLACALL_NO_SHORTCUT;  // The site has aliased them.
    }
    data[i] = b->data, cleared[i] = word[2], word += 3 + rank;
  }
  for (int i = 0; i < s->watched; i++, word += 3) {
    if (memcmp((const void *)word[0], (const void *)word[1], word[2]) != 0) return XLACALL_NO_SHORTCUT;
  }
  for (int i = s->operands; i < s->operands + s->results; i++) {
    if (cleared[i] > 0) memset(data[i], 0, cleared[i]);
  }
  kernel_arg args[XLACALL_SHORTCUT_ARGS];
  for (int i = 0; i < s->args; i++, word += 4) args[i] = (kernel_arg){word[0] < 0 ? (void *)word[1] : data[word[0]], word[2], word[3]};

  int failed = enter(s, args, word);
  if (failed || misses != 0) __atomic_store_n(&s->misses, failed ? misses + 1 : 0, __ATOMIC_RELAXED);
  return failed ? XLACALL_UNFINISHED : XLACALL_SERVED;
}

enum xlacall_outcome xlacall_take_shortcut(const xlacall_frame *frame, uint32_t site) {
  xlacall_shortcut *s = site < XLACALL_SHORTCUT_SITES ? __atomic_load_n(&shortcuts[site], __ATOMIC_ACQUIRE) : NULL;
  return s == NULL ? XLACALL_NO_SHORTCUT : take(s, frame);
}

enum xlacall_outcome xlacall_take_common_shortcut(const xlacall_frame *frame, uint32_t handler) {
  enum xlacall_outcome outcome = XLACALL_NO_SHORTCUT;
  for (int i = 0; handler < XLACALL_HANDLERS && i < XLACALL_COMMON_SHORTCUTS && outcome == XLACALL_NO_SHORTCUT; i++) {
    xlacall_shortcut *s = __atomic_load_n(&shortcuts[XLACALL_SHORTCUT_SITES + handler * XLACALL_COMMON_SHORTCUTS + i], __ATOMIC_ACQUIRE);
    if (s == NULL) break;
    outcome = take(s, frame);
  }
  return outcome;
}
