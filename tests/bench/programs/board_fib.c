// Prints the whole machine's CPU time for each call of fib. With qemu's -icount and one CPU, that is a count
// of instructions. It waits for the calls to leave the machine, so the recorder and ssh are counted too.
#include <stdio.h>
#include <unistd.h>

#define main fib_main
#include "fib.c"
#undef main

enum { argument = 30, calls = 2692537 };

static double busy_time_when_idle(void) {
  sleep(1);
  char line[512];
  double time = 0;
  FILE* statistics = fopen("/proc/schedstat", "r");
  while (fgets(line, sizeof line, statistics) && sscanf(line, "cpu0 %*s %*s %*s %*s %*s %*s %lf", &time) != 1)
    continue;
  fclose(statistics);
  return time;
}

int main(void) {
  volatile long sum = fib(argument - 5); // Each tracer's buffers take their first page faults.
  const double start = busy_time_when_idle();
  sum += fib(argument);
  printf("%f\n", (busy_time_when_idle() - start) / calls);
}
