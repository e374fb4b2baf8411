// longjmp skips the exit hooks of -finstrument-functions, also those of inlined and recursive calls.
// build: cc -O0 -finstrument-functions
// build: cc -O2 -finstrument-functions
// build: clang -O2 -finstrument-functions
// out: landed 20
// calls: main=1 attempt=20 descend=80 inlined=20 landed=20
// edges: main>attempt attempt,descend>descend descend>inlined attempt>landed
#include <setjmp.h>
#include <stdio.h>

#define TRACED __attribute__((noinline))

static jmp_buf target;
static volatile int landings;

static inline __attribute__((always_inline)) void inlined(void) { longjmp(target, 1); }

TRACED int descend(int depth) {
  if (depth == 0) inlined();
  return descend(depth - 1) + landings;
}

TRACED void landed(void) { landings++; }

TRACED void attempt(void) {
  if (setjmp(target) == 0) descend(3);
  landed();
}

int main(void) {
  for (int round = 0; round < 20; round++) attempt();
  printf("landed %d\n", landings);
  return 0;
}
