// A profiler's signal can walk the stack from any instruction of the hooks and the stubs.
// build: cc -O2 -pg -rdynamic
// build: cc -O2 -pg -mfentry -fno-omit-frame-pointer -rdynamic
// arch: x86-64
// record: --no-libcall
// out: 0 walks missed main
// calls: leaf=6 middle=3
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <x86intrin.h>

enum { TRAP_FLAG = 0x100, MOST_FRAMES = 32 };
static int walks, misses;

__attribute__((no_instrument_function)) static void on_step(int signal) {
  (void)signal;
  void* frames[MOST_FRAMES];
  int has_main = 0;
  for (int i = backtrace(frames, MOST_FRAMES); i-- > 0;) {
    Dl_info place;
    has_main |= dladdr(frames[i], &place) && place.dli_sname && strcmp(place.dli_sname, "main") == 0;
  }
  walks++;
  misses += !has_main;
}

__attribute__((noinline)) void leaf(void) { __asm__ volatile(""); }

__attribute__((noinline)) void middle(void) {
  leaf();
  leaf();
  __asm__ volatile("");
}

int main(void) {
  signal(SIGTRAP, on_step);
  raise(SIGTRAP); // Loads the unwinder.
  // The first round teaches the runtime these calls, so that the others take its fast path.
  for (volatile int round = 0; round < 3; round++) {
    __writeeflags(__readeflags() | (round ? TRAP_FLAG : 0));
    middle();
    __writeeflags(__readeflags() & ~TRAP_FLAG);
  }
  printf("%d walks missed main\n", walks > 10 ? misses : -1);
}
