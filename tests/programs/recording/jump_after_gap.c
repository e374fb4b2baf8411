// Tracing goes off and on again. Later, longjmp skips a call, and its caller then grows past where that was.
#include "../../../include/tracer.h"

#include <alloca.h>
#include <setjmp.h>

static jmp_buf target;
static volatile int size = 1000;

static void skipped(void) { longjmp(target, 1); }
static void after(volatile char* buffer) { buffer[0] = 0; }

static void jumper(void) {
  if (!setjmp(target)) skipped();
  after(alloca(size));
}

int main(void) {
  tracer_off();
  tracer_on();
  jumper();
}
