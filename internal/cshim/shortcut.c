//go:build cgo

#include "shortcut.h"

#include <stdlib.h>
#include <string.h>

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

static xlacall_shortcut *shortcuts[XLACALL_SHORTCUT_SITES];
static const int32_t *alerts;

void xlacall_install_shortcut(uint32_t site, xlacall_shortcut *shortcut, const int32_t *count) {
  xlacall_shortcut *none = NULL;
  __atomic_store_n(&alerts, count, __ATOMIC_RELAXED);
  if (site >= XLACALL_SHORTCUT_SITES || !__atomic_compare_exchange_n(&shortcuts[site], &none, shortcut, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) free(shortcut);
}

void xlacall_drop_shortcut(uint32_t site) {
  if (site < XLACALL_SHORTCUT_SITES) free(__atomic_exchange_n(&shortcuts[site], NULL, __ATOMIC_ACQUIRE));
}

static int leave_to_go(void *entry, const void *loop, int64_t parts, void *thread) { return 1; }

// It is a function of its own so that only a call that gets this far has the arena in its frame.
static __attribute__((noinline)) int enter(const xlacall_shortcut *s, const kernel_arg *args, const void *variables) {
  _Alignas(16) char arena[ARENA];
  kernel_thread thread = {.top = arena, .end = arena + ARENA, .variables = variables, .spread = leave_to_go};
  uint64_t mode = xlacall_enter_ieee();
  int failed = ((int (*)(const kernel_arg *, int64_t, int64_t, kernel_thread *))s->entry)(args, 0, s->members, &thread);
  if (mode & XLACALL_NON_IEEE_BITS) xlacall_write_float_mode(mode);
  return failed;
}

int xlacall_take_shortcut(const xlacall_frame *frame, uint32_t site) {
  xlacall_shortcut *s = site < XLACALL_SHORTCUT_SITES ? __atomic_load_n(&shortcuts[site], __ATOMIC_ACQUIRE) : NULL;
  if (s == NULL || frame->stage != XLACALL_STAGE_EXECUTE || frame->operands.count != s->operands || frame->results.count != s->results) return 0;
  int32_t misses = __atomic_load_n(&s->misses, __ATOMIC_RELAXED);
  if (misses >= MOST_MISSES || __atomic_load_n(__atomic_load_n(&alerts, __ATOMIC_RELAXED), __ATOMIC_RELAXED) != 0) return 0;

  void *data[XLACALL_SHORTCUT_ARGS];
  const int64_t *word = (const int64_t *)(s + 1);
  for (int i = 0; i < s->operands + s->results; i++) {
    const xlacall_buffer *b = i < s->operands ? frame->operands.buffers[i] : frame->results.buffers[i - s->operands];
    int64_t rank = word[1], cleared = word[2];
    if (b->element != word[0] || b->rank != rank) return 0;
    for (int axis = 0; axis < rank; axis++) {
      if (b->dims[axis] != word[3 + axis]) return 0;
    }
    data[i] = b->data, word += 3 + rank;
    if (cleared > 0) memset(b->data, 0, cleared);
  }
  for (int i = 0; i < s->watched; i++, word += 3) {
    if (memcmp((const void *)word[0], (const void *)word[1], word[2]) != 0) return 0;
  }
  kernel_arg args[XLACALL_SHORTCUT_ARGS];
  for (int i = 0; i < s->args; i++, word += 4) args[i] = (kernel_arg){word[0] < 0 ? (void *)word[1] : data[word[0]], word[2], word[3]};

  int failed = enter(s, args, word);
  if (failed || misses != 0) __atomic_store_n(&s->misses, failed ? misses + 1 : 0, __ATOMIC_RELAXED);
  return !failed;
}
