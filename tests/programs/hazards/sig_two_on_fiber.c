// Two signals come at once, so one interrupts the other's handler on an alternate stack in main's frame. That is
// no switch of fibers.
// build: cc -O2 -pg
// calls: main=1 fiber=1 step=1 first=1 second=1
// ends: fiber=returned step=returned
#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

#define TRACED __attribute__((noipa))

static _Alignas(16) char fiber_stack[64 << 10];
static volatile int steps;

TRACED void first(int number, siginfo_t* info, void* interrupted) { steps++; }
TRACED void second(int number, siginfo_t* info, void* interrupted) { steps++; }

TRACED void step(void) {
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGUSR1);
  sigaddset(&both, SIGUSR2);
  sigprocmask(SIG_BLOCK, &both, NULL);
  raise(SIGUSR1);
  raise(SIGUSR2);
  sigprocmask(SIG_UNBLOCK, &both, NULL);
  steps++;
}

TRACED void fiber(void) {
  step();
  steps++;
}

int main(void) {
  char alternate_stack[64 << 10];
  sigaltstack(&(stack_t){.ss_sp = alternate_stack, .ss_size = sizeof alternate_stack}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = first, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_sigaction = second, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
  ucontext_t host, context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
  context.uc_link = &host;
  makecontext(&context, fiber, 0);
  swapcontext(&host, &context);
  return steps != 4;
}
