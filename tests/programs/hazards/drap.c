// Over-aligned locals beside alloca make gcc on x86-64 put only a copy of the return address above the frame pointer.
// build: cc -O0 -pg
// build: cc -O2 -pg
// build: cc -Os -pg
// build: cc -O2 -pg -fno-pie -no-pie -Wl,-z,lazy
// out: sum 05a5964d
// calls: main=1 realigned=10 stack_arguments=20 ends_in_call=10 recursive=40 fill=150 finish=10 mix=40
// edges: main>realigned main,ends_in_call>stack_arguments main>ends_in_call main,recursive>recursive
// edges: realigned,stack_arguments,ends_in_call,recursive>fill main,ends_in_call>finish main>mix
#include <alloca.h>
#include <stdint.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

/* Returns 0 if the block is not aligned as promised. */
TRACED unsigned fill(unsigned* block, unsigned alignment, unsigned count, unsigned first) {
  for (unsigned i = 0; i < count; i++) block[i] = first + i;
  return (uintptr_t)block % alignment ? 0 : block[count - 1];
}

TRACED unsigned realigned(unsigned n) {
  _Alignas(64) unsigned fixed[16];
  unsigned* sized = alloca(n * sizeof *sized);
  return fill(fixed, 64, 16, n) * fill(sized, 4, n, 7) + fixed[3];
}

/* The last arguments are reached through the register that remembers the old stack pointer. */
TRACED unsigned stack_arguments(unsigned n, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
  _Alignas(256) unsigned fixed[16];
  unsigned* sized = alloca(n * sizeof *sized);
  unsigned filled = fill(fixed, 256, 16, n) * fill(sized, 4, n, 7);
  return filled + b + 3 * c + 5 * d + 7 * e + 11 * f + 13 * g + 17 * h + 19 * i + 23 * j;
}

TRACED unsigned finish(unsigned value) { return value ^ 0xabcd; }

/* Pushing arguments has the same effect as alloca, and a tail call changes the register to r13. */
TRACED unsigned ends_in_call(unsigned n) {
  unsigned filled;
  {
    _Alignas(32) unsigned fixed[16];
    filled = stack_arguments(fill(fixed, 32, 16, n) + 1, 10, 9, 8, 7, 6, 5, 4, 3, 2);
  }
  return finish(filled);
}

TRACED unsigned recursive(unsigned n, int depth) {
  _Alignas(128) unsigned fixed[16];
  unsigned* sized = alloca(n * sizeof *sized);
  unsigned filled = fill(fixed, 128, 16, n) + fill(sized, 4, n, depth);
  return (depth ? recursive(n + 3, depth - 1) : 1) * filled + fixed[5] + sized[0];
}

TRACED unsigned mix(unsigned sum, unsigned value) { return sum * 31 + value; }

int main(void) {
  unsigned sum = 0;
  for (unsigned n = 1; n <= 10; n++) {
    sum = mix(sum, realigned(n));
    sum = mix(sum, stack_arguments(n, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    sum = mix(sum, ends_in_call(n));
    sum = mix(sum, recursive(n, 3));
  }
  printf("sum %08x\n", sum);
  return 0;
}
