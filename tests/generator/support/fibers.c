#include "records.h"
#include "support.h"
#include "switch_stack.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 20, MOST_FIBERS = 4 };

struct Context {
  void* stack_pointer;
  ucontext_t saved;
};

struct Fiber {
  struct Context own, resumer;
  char* stack;
  Entry entry;
  int32_t seed;
  uint32_t id;
  bool by_hand, finished;
};

struct Running {
  struct Fiber* fiber;
  void* jump_target;
};

// Opaque to the compiler, which would keep the address across a move to another thread.
__attribute__((noipa)) static struct Running* running(void) {
  static __thread struct Running state;
  return &state;
}

void* jump_target(void) { return running()->jump_target; }
void set_jump_target(void* target) { running()->jump_target = target; }

static void switch_context(bool by_hand, struct Context* from, struct Context* to, struct Fiber* next) {
  const struct Running ours = *running();
  running()->fiber = next;
  if (by_hand) {
    switch_stack(&from->stack_pointer, to->stack_pointer);
  } else {
    swapcontext(&from->saved, &to->saved);
  }
  *running() = ours;
}

void yield_fiber(void) {
  struct Fiber* fiber = running()->fiber;
  append(LEAVE_FIBER, 0);
  switch_context(fiber->by_hand, &fiber->own, &fiber->resumer, NULL);
}

static void start_fiber(void) {
  struct Fiber* fiber = running()->fiber;
  fiber->entry(fiber->seed);
  fiber->finished = true;
  yield_fiber();
  abort();
}

static void resume(struct Fiber* fiber) {
  append(RESUME_FIBER, fiber->id);
  switch_context(fiber->by_hand, &fiber->resumer, &fiber->own, fiber);
}

static void give_stack(struct Fiber* fiber) {
  fiber->stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (fiber->stack == MAP_FAILED) abort();
  if (fiber->by_hand) {
    void** frame = (void**)(fiber->stack + STACK_SIZE) - FRAME_WORDS;
    frame[RETURN_WORD] = start_fiber;
    fiber->own.stack_pointer = frame;
  } else {
    getcontext(&fiber->own.saved);
    fiber->own.saved.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_SIZE};
    makecontext(&fiber->own.saved, start_fiber, 0);
  }
}

// By id, since a thread's entry takes a number.
static struct Fiber* all_fibers[1 << 14];

static void resume_by_id(int32_t id) { resume(all_fibers[id]); }

void run_fibers(Entry entry, int32_t seed, int32_t count, int32_t turns, bool by_hand, bool migrate) {
  static uint32_t last_id;
  struct Fiber fibers[MOST_FIBERS];
  for (int i = 0; i < count; i++) {
    const uint32_t id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    fibers[i] = (struct Fiber){.entry = entry, .seed = seed ^ i, .id = id, .by_hand = by_hand};
    all_fibers[id] = &fibers[i];
    append(CREATE_FIBER, id);
    give_stack(&fibers[i]);
  }
  for (int turn = 0; turn < turns * count; turn++) {
    struct Fiber* fiber = &fibers[turn % count];
    if (fiber->finished) continue;
    if (migrate && turn < 6 && turn % 2) {
      run_threads(resume_by_id, fiber->id, 1);
    } else {
      resume(fiber);
    }
  }
  for (int i = 0; i < count; i++) munmap(fibers[i].stack, STACK_SIZE);
}
