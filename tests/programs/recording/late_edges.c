// Keeps calling from new places while the recorder is busy. With no clock, nothing in an event says that it
// is newer than the recorder's list of those places.
// arch: x86-64 armv7
// build: cc -O2 -pg
// record: --clock none
// out: 1281280
// calls: main=1 busy=256 tick=1281280
// replay: no
#include <stdio.h>

#define TRACED __attribute__((noipa))
#define FOUR_TIMES(code) code code code code

static long ticks;

TRACED void tick(void) { ticks++; }

TRACED void busy(void) {
  for (int i = 0; i < 5005; i++) tick();
}

int main(void) {
  FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(busy();))))
  printf("%ld\n", ticks);
  return 0;
}
