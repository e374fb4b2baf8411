// With two kinds of instrumentation each call shows once: also an inlined one, a recursive one and one that is left.
// build: cc -O0 -pg -finstrument-functions
// build: clang -O2 -pg -finstrument-functions
// build: cc -O3 -pg -finstrument-functions
// out: 42
// calls: main=1 outer=3 inlined=3 leaf=6 down=12 leave=1
// edges: main>outer outer>inlined inlined,outer>leaf outer,down>down main>leave
// ends: leave=unwound
#include <setjmp.h>
#include <stdio.h>

#define TRACED __attribute__((noinline))

static volatile int sink;
static jmp_buf target;

TRACED static void leaf(int amount) { sink += 49 / amount; } /* -O3 clones it for its one argument. */
static inline __attribute__((always_inline)) void inlined(void) { leaf(7); }
TRACED void down(int depth) {
  if (depth) down(depth - 1);
}
TRACED void outer(int depth) { inlined(), leaf(7), down(depth); }
TRACED void leave(void) { longjmp(target, 1); }

int main(int argc, char** argv) {
  for (int i = 0; i < 3; i++) outer(argc + 2);
  if (!setjmp(target)) leave();
  printf("%d\n", sink);
  return 0;
}
