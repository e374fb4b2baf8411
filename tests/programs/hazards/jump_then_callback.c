// After each kind of longjmp, the next traced call comes from untraced code that has gone deeper than the calls
// which were left.
// build: cc -O2 -finstrument-functions
// build: cc -O2 -pg -D_FORTIFY_SOURCE=2
// build: cc -O2 -pg
// out: 4
// calls: land=3 skipped=4 jumper=4 callback=4 first_call=1
// edges: land,first_call>callback skipped>jumper
// ends: skipped=unwound jumper=unwound
#include <setjmp.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((noipa, no_instrument_function))

static sigjmp_buf target;
static volatile int calls;

TRACED void jumper(int kind) {
  if (kind == 0) longjmp(target, 1);
  if (kind == 1) _longjmp(target, 1);
  if (kind == 2) siglongjmp(target, 1);
}
TRACED void skipped(int kind) { jumper(kind), calls--; }
TRACED void callback(void) { calls++; }
TRACED void first_call(void) { callback(), calls += 0; }

UNTRACED static void go_deep(void (*function)(void)) {
  volatile char room[4096];
  room[0] = 0;
  function();
  room[1] = room[0];
}

TRACED void land(int kind) {
  if (!sigsetjmp(target, kind == 2)) skipped(kind);
  go_deep(callback);
  calls += 0;
}

UNTRACED int main(void) {
  if (!sigsetjmp(target, 0)) skipped(0); /* No traced call is left open. */
  go_deep(first_call);
  for (int kind = 0; kind < 3; kind++) land(kind);
  printf("%d\n", calls);
  return 0;
}
