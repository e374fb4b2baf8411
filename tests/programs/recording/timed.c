// Prints how long a call took by the program's own clock, from inside it and from around it.
#include <stdio.h>
#include <time.h>

#define UNTRACED __attribute__((noinline, no_instrument_function))

UNTRACED static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noipa)) long long timed(long long nanoseconds) {
  const long long start = now();
  while (now() - start < nanoseconds) continue;
  return now() - start;
}

int main(void) {
  for (long long nanoseconds = 1000; nanoseconds <= 100000000; nanoseconds *= 10) {
    const long long before = now(), inside = timed(nanoseconds);
    printf("%lld %lld\n", inside, now() - before);
  }
  return 0;
}
