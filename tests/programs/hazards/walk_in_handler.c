// backtrace() in a traced signal handler gets past the kernel's frame, to the functions that were interrupted.
// build: clang -O2 -pg -funwind-tables -rdynamic
// build: cc -O2 -pg -funwind-tables -rdynamic
// out: reached main 3 times
// calls: on_signal=3 interrupted=3
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static volatile int reached;

void on_signal(int signal) {
  (void)signal;
  void* frames[64];
  for (int i = backtrace(frames, 64); i-- > 0;) {
    Dl_info place;
    reached += dladdr(frames[i], &place) && place.dli_sname && strcmp(place.dli_sname, "main") == 0;
  }
}

__attribute__((noinline)) int interrupted(void) { return raise(SIGUSR1) + reached; }

int main(void) {
  signal(SIGUSR1, on_signal);
  for (int round = 0; round < 3; round++) interrupted();
  printf("reached main %d times\n", reached);
}
