// The limit for timing every call: two reads of the time-stamp counter. Prints nanoseconds per call.
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>
static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}
int main(void) {
  unsigned long sum = 0;
  double t = now();
  for (int i = 0; i < 20000000; i++) sum += __rdtsc();
  printf("%.2f\n", (now() - t) / 1e7);
  return sum == 1;
}
