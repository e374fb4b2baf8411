// Prints its own thread's CPU time for each call of fib. With qemu's -icount, that is a count of
// instructions.
#include <stdio.h>
#include <time.h>

#define main fib_main
#include "fib.c"
#undef main

enum { argument = 27, calls = 635621 };

static double thread_time(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
  volatile long sum = fib(argument - 2); // Each tracer's buffers take their first page faults.
  thread_time();
  const double start = thread_time();
  sum += fib(argument);
  printf("%f\n", (thread_time() - start) / calls);
}
