// The trap flag raises a signal after each instruction, the runtime's included, and the handler is traced.
// arch: x86-64
// build: cc -O2 -pg
// build: cc -O2 -pg -mfentry
// build: cc -O2 -finstrument-functions
// out: sum 45
// calls: main=1 add=10 pass_on=10 on_step=? count=?
// edges: main>pass_on pass_on>add on_step>count
#include <signal.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

static volatile int steps;

TRACED void count(void) { steps++; }

TRACED void on_step(int number) {
  (void)number;
  count();
  __asm__ volatile("");
}

TRACED int add(int a, int b) { return a + b; }

TRACED int pass_on(int a, int b) { return add(a, b); }

int main(void) {
  signal(SIGTRAP, on_step);
  int sum = 0;
  __asm__ volatile("pushf; orw $0x100, (%%rsp); popf" ::: "memory");
  for (int i = 0; i < 10; i++) sum = pass_on(sum, i);
  __asm__ volatile("pushf; andw $~0x100, (%%rsp); popf" ::: "memory");
  fprintf(stderr, "on_step=%d\ncount=%d\n", steps, steps);
  printf("sum %d\n", sum);
  return 0;
}
