// A fiber throws as soon as it is resumed, before any traced call could show that it runs again.
// build: c++ -O2 -pg
// build: c++ -O2 -finstrument-functions
// out: caught 5
// calls: main=1 schedule=1 fiber=1 wait_for_turn=5 noted=5
// edges: main>schedule fiber>wait_for_turn fiber>noted
#include <cstdio>
#include <ucontext.h>

#define TRACED __attribute__((noipa))

static ucontext_t scheduler, context;
static int caught;

TRACED void wait_for_turn() {
  swapcontext(&context, &scheduler);
  throw 1;
}

TRACED void noted(int count) { caught += count; }

TRACED void fiber() {
  while (caught < 5) try {
      wait_for_turn();
    } catch (int count) {
      noted(count);
    }
}

TRACED void schedule() {
  while (caught < 5) swapcontext(&scheduler, &context);
}

int main() {
  alignas(16) static char stack[256 << 10];
  getcontext(&context);
  context.uc_stack = {stack, 0, sizeof stack};
  context.uc_link = &scheduler;
  makecontext(&context, fiber, 0);
  schedule();
  std::printf("caught %d\n", caught);
}
