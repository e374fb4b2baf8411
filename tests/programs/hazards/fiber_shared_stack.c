// Coroutines share one stack, which is copied out and back in at each switch.
// build: cc -O2 -pg
// out: sum 1260
// calls: main=1 body=3 even=14 odd=7 yield=21
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

#define TRACED __attribute__((noipa))

enum { COROUTINES = 3, ROUNDS = 7 };

static _Alignas(16) char stack[64 << 10], saved[COROUTINES][sizeof stack];
static ucontext_t scheduler, contexts[COROUTINES];
static int sum;

TRACED int yield(int id) { return swapcontext(&contexts[id], &scheduler) + 1; }

TRACED int even(int id) { return yield(id) * 100; }

TRACED int odd(int id) { return yield(id) * 10; }

TRACED void body(int id) {
  for (;;) sum += id % 2 ? odd(id) : even(id);
}

int main(void) {
  for (int round = 0; round < ROUNDS; round++)
    for (int id = 0; id < COROUTINES; id++) {
      memcpy(stack, saved[id], sizeof stack);
      if (round == 0) {
        getcontext(&contexts[id]);
        contexts[id].uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&contexts[id], (void (*)(void))body, 1, id);
      }
      swapcontext(&scheduler, &contexts[id]);
      memcpy(saved[id], stack, sizeof stack);
    }
  printf("sum %d\n", sum);
  return 0;
}
