// Each first call is stopped one instruction later than the last, by a handler that makes a first call of its
// own, and then returns or jumps out. Afterwards more edges are made than the channel has places.
// arch: x86-64
// build: cc -O2 -pg
// calls: main=1 in_handler=? call_all=1
// replay: no
#define COUNT 20000
#include "../recording/many_functions.h"

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>

#define TRAP_FLAG 0x100
#define STEPS 800
#define UNTRACED __attribute__((no_instrument_function))

// STEPS pairs of callers of one function, which are 16 bytes apart.
#define CALLERS(name, callee)                                                                                \
  asm(".text; .p2align 4; " #name ": .rept 2 * " TEXT_OF(STEPS) "; push %rbp; call " #callee                 \
                                                                "; pop %rbp; ret; .p2align 4; .endr");       \
  extern char name[][16]

__attribute__((noipa)) void stepped(void) {}
__attribute__((noipa)) void in_handler(void) {}
CALLERS(stepped_callers, stepped);
CALLERS(handler_callers, in_handler);

static sigjmp_buf out;
static volatile int round, steps_left, handler_calls;

UNTRACED static void on_step(int signal, siginfo_t* info, void* context) {
  if (steps_left-- > 0) return;
  ((ucontext_t*)context)->uc_mcontext.gregs[17 /* REG_EFL */] &= ~TRAP_FLAG;
  ((void (*)(void))handler_callers[round])();
  handler_calls++;
  if (round % 2) siglongjmp(out, 1);
}

UNTRACED __attribute__((noipa)) static void call_stepping(void (*function)(void)) {
  asm volatile("pushf; orl %0, (%%rsp); popf" : : "i"(TRAP_FLAG) : "memory");
  function();
  asm volatile("pushf; andl %0, (%%rsp); popf" : : "i"(~TRAP_FLAG) : "memory");
}

int main(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
  for (round = 0; round < 2 * STEPS; round++) {
    steps_left = round / 2;
    if (!sigsetjmp(out, 1)) call_stepping((void (*)(void))stepped_callers[round]);
  }
  call_all();
  fprintf(stderr, "in_handler=%d\n", handler_calls);
  return 0;
}
