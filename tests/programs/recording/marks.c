// Uses each function of the public header. It is C and C++.
#include <stdio.h>
#include <tracer.h>

#define TRACED __attribute__((noinline))

static volatile int calls;

TRACED void unseen(void) { calls++; }

TRACED void seen(void) { calls++; }

TRACED void fill(void) {
  tracer_counter("queue", -3);
  tracer_mark("cold \033[2J cache");
}

int main(void) {
  fill();
  tracer_off();
  unseen();
  tracer_on();
  seen();
  tracer_snapshot();
  printf("%d\n", calls);
  return 0;
}
