// clang keeps values in scratch registers across a call of a `preserve_most` function.
// arch: x86-64 aarch64
// build: clang -O2 -pg
// out: 0 wrong
// calls: leaf=10
#include <stdio.h>

static volatile long sink;

__attribute__((noinline, preserve_most)) void leaf(void) { sink++; }

#define EACH(step)                                                                                           \
  step(a) step(b) step(c) step(d) step(e) step(f) step(g) step(h) step(i) step(j) step(k) step(l) step(m)    \
      step(n) step(o) step(p) step(q)
#define LOAD(name) const long name = sink;
#define CHECK(name) wrong += name != round;

int main(void) {
  int wrong = 0;
  for (long round = 0; round < 10; round++) {
    EACH(LOAD)
    leaf();
    EACH(CHECK)
  }
  printf("%d wrong\n", wrong);
}
