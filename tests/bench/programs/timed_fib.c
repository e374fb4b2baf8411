// Runs fib(N) for each line "ORDER N" of its input, and answers with the seconds that it took.
#define main fib_main
#include "fib.c"
#undef main

#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(void) {
  char order[16];
  for (long n; scanf("%15s %ld", order, &n) == 2; fflush(stdout)) {
    const double start = now();
    const long result = fib(n);
    printf("%.9f %ld\n", now() - start, result);
  }
}
