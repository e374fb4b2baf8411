// At each instruction of a traced call in turn, one signal handler makes a burst of calls. The long one goes
// all the way round the thread's ring before the interrupted code goes on.
// arch: x86-64
// build: cc -O2 -pg
// build: cc -O2 -finstrument-functions
// out: 2 bursts at each instruction
// calls: main=1 interrupted=? count=?
// replay: no
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((no_instrument_function))

enum { trap_flag = 0x100 };

static volatile int steps_left, burst, counted, interruptions;

TRACED void count(void) { counted++; }

TRACED void interrupted(void) { interruptions++; }

UNTRACED void on_step(int number, siginfo_t* info, void* context) {
  (void)number, (void)info;
  if (--steps_left) return;
  for (int i = 0; i < burst; i++) count();
  ((ucontext_t*)context)->uc_mcontext.gregs[REG_EFL] &= ~trap_flag;
}

// Returns whether the call lasted that long.
UNTRACED int interrupt_at(int step) {
  steps_left = step;
  __asm__ volatile("pushf; orw %0, (%%rsp); popf" ::"i"(trap_flag) : "memory");
  interrupted();
  __asm__ volatile("pushf; andw %0, (%%rsp); popf" ::"i"(~trap_flag) : "memory");
  return steps_left == 0;
}

int main(void) {
  const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
  sigaction(SIGTRAP, &action, NULL);
  const int bursts[] = {2, 70000};
  int done = 0;
  for (; done < 2; done++) {
    burst = bursts[done];
    for (int step = 1; interrupt_at(step); step++) continue;
  }
  fprintf(stderr, "interrupted=%d\ncount=%d\n", interruptions, counted);
  printf("%d bursts at each instruction\n", done);
  return 0;
}
