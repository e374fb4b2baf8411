// Signals are the only sign of each switch. The alternate stack lies right below the fiber's, and the fiber's
// last signal comes in another thread.
// build: cc -O2 -pg -pthread
// record: --no-libcall
// calls: main=1 fiber=1 work=1 on_fiber=2 on_host=1 on_moved=1
// edges: work>on_fiber main>on_host work>on_moved
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#define TRACED __attribute__((noipa))
#define UNTRACED __attribute__((noipa, no_instrument_function))

static _Alignas(16) char alternate_and_fiber_stacks[64 << 10];
static ucontext_t host, context;
static volatile int signals;

TRACED void on_fiber(int number) { signals++; }
TRACED void on_host(int number) { signals++; }
TRACED void on_moved(int number, siginfo_t* info, void* interrupted) { signals++; }

TRACED void work(void) {
  raise(SIGUSR1);
  swapcontext(&context, &host);
  raise(SIGUSR1);
  swapcontext(&context, &host);
  raise(SIGHUP);
  signals++;
}

TRACED void fiber(void) {
  work();
  signals++;
}

UNTRACED static void* resume(void* unused) {
  swapcontext(&host, &context);
  return unused;
}

int main(void) {
  enum { ALTERNATE_SIZE = 54 << 10 };
  sigaltstack(&(stack_t){.ss_sp = alternate_and_fiber_stacks, .ss_size = ALTERNATE_SIZE}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_fiber, .sa_flags = SA_ONSTACK}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_host, .sa_flags = SA_ONSTACK}, NULL);
  sigaction(SIGHUP, &(struct sigaction){.sa_sigaction = on_moved, .sa_flags = SA_SIGINFO}, NULL);
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = alternate_and_fiber_stacks + ALTERNATE_SIZE,
                               .ss_size = sizeof alternate_and_fiber_stacks - ALTERNATE_SIZE};
  context.uc_link = &host;
  makecontext(&context, fiber, 0);
  resume(NULL);
  raise(SIGUSR2);
  resume(NULL);
  pthread_t other;
  pthread_create(&other, NULL, resume, NULL);
  pthread_join(other, NULL);
  return signals != 6;
}
