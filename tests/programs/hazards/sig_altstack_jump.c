// A SIGSEGV handler jumps out of an alternate stack, which lies first below and then above the abandoned frames.
// build: cc -O0 -pg
// build: cc -O2 -pg
// out: recovered 100, on the alternate stack 100, sum 4950
// calls: main=1 attempt=100 descend=100 fault=100 on_segv=100 escape=100 recovered=100
// edges: main>attempt attempt>descend descend>fault fault>on_segv on_segv>escape attempt>recovered
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#define TRACED __attribute__((noipa))

enum { STACK_SIZE = 64 * 1024 };

static sigjmp_buf recovery;
static volatile int* forbidden;
static volatile int recoveries, on_alternate;

TRACED void escape(void) { siglongjmp(recovery, 1); }

TRACED void on_segv(int number) {
  stack_t current;
  sigaltstack(NULL, &current);
  on_alternate += number == SIGSEGV && current.ss_flags & SS_ONSTACK;
  escape();
  on_alternate = -1;
}

TRACED int fault(void) { return *forbidden; }

TRACED int descend(void) { return fault() + 1; }

TRACED void recovered(void) { recoveries++; }

TRACED int attempt(volatile int round) {
  if (sigsetjmp(recovery, 1) == 0) return -descend();
  recovered();
  return round;
}

int main(void) {
  static char in_data[STACK_SIZE];
  char in_frame[STACK_SIZE];
  forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_segv, .sa_flags = SA_ONSTACK}, NULL);
  int sum = 0;
  for (int round = 0; round < 100; round++) {
    sigaltstack(&(stack_t){.ss_sp = round < 50 ? in_data : in_frame, .ss_size = STACK_SIZE}, NULL);
    sum += attempt(round);
  }
  sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
  printf("recovered %d, on the alternate stack %d, sum %d\n", recoveries, on_alternate, sum);
  return 0;
}
