// Hooks run in an IFUNC resolver, before the runtime is relocated, and in a constructor before the runtime's own.
// arch: x86-64
// lib: early -O2 -pg -DLIBRARY -Wl,-z,now
// build: cc -O2 -pg -L. -learly -Wl,-rpath,$ORIGIN
// out: 42
// calls: main=1 prepare=1 answer=1 chosen=1
// edges: main>answer
#include <stdio.h>

#define TRACED __attribute__((noipa))

#ifdef LIBRARY

static int value;

TRACED static int chosen(void) { return value; }

TRACED static int (*choose(void))(void) { return chosen; }

static int indirect(void) __attribute__((ifunc("choose")));

TRACED __attribute__((constructor)) static void prepare(void) { value = 41; }

TRACED int answer(void) { return indirect() + 1; }

#else

int answer(void);

int main(void) {
  printf("%d\n", answer());
  return 0;
}

#endif
