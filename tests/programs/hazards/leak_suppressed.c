// LeakSanitizer finds the function that a suppression names, twenty traced calls above the allocation.
// arch: x86-64
// build: cc -O1 -g -pg -fsanitize=leak
// build: clang -O1 -g -pg -fsanitize=address
// build: cc -O1 -g -pg -fsanitize=address
// out: leaked
// calls: excused=5 descend=105
#include <stdio.h>
#include <stdlib.h>

#define UNTRACED __attribute__((no_instrument_function))

static void* volatile latest;

UNTRACED const char* __lsan_default_suppressions(void) { return "leak:^excused$"; }

__attribute__((noinline)) void descend(int depth) {
  depth ? descend(depth - 1) : (void)(latest = malloc(99));
  latest = NULL;
}

__attribute__((noinline)) void excused(void) {
  descend(20);
  latest = NULL;
}

int main(void) {
  for (int round = 0; round < 5; round++) excused();
  puts("leaked");
  fflush(stdout);
}
