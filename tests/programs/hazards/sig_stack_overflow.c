// The stack overflows, often inside the runtime, and a handler on another stack recovers each time.
// build: cc -O1 -pg -pthread
// out: recovered 20
// calls: worker=1 on_overflow=20 attempt=20
// replay: no
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

static sigjmp_buf recovery;

TRACED void on_overflow(int number) { siglongjmp(recovery, number); }

TRACED int descend(volatile int depth) { return depth < 0 ? 0 : descend(depth + 1) + depth; }

TRACED int attempt(int padding) {
  *(volatile char*)alloca(padding) = 0;
  return sigsetjmp(recovery, 1) ? 1 : descend(0);
}

TRACED void* worker(void* unused) {
  static char spare[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
  int recovered = 0;
  for (int round = 1; round <= 20; round++) recovered += attempt(16 * round);
  printf("recovered %d\n", recovered);
  return unused;
}

int main(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_overflow, .sa_flags = SA_ONSTACK}, NULL);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_t thread;
  return pthread_create(&thread, &small, worker, NULL) || pthread_join(thread, NULL);
}
