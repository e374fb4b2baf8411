// Spends a known time, in ways that the trace doesn't follow. `scan` and `quiet` do nothing else.
#include <pthread.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <tracer.h>

#define TRACED __attribute__((noipa))

static pthread_barrier_t barrier;

__attribute__((no_instrument_function)) static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

TRACED void spin(long microseconds) {
  for (long end = now() + microseconds; now() < end;) continue;
}

TRACED void scan(void) {
  for (int i = 0; i < 5000; i++) spin(10);
}

TRACED void pause_here(void) { __asm__ volatile(""); }

TRACED void resume_here(void) { __asm__ volatile(""); }

TRACED void quiet(int asks) {
  asks ? tracer_off() : pause_here();
  scan();
  asks ? tracer_on() : resume_here();
  spin(1);
}

TRACED void* sleep_at_once(void* unused) {
  usleep(20000);
  return unused;
}

/// Is busy from before another thread switches tracing off until after it is back on.
TRACED void* bystander(void* is_done) {
  pthread_barrier_wait(&barrier);
  while (!*(volatile int*)is_done) spin(1);
  return NULL;
}

int main(int argc, char** argv) {
  const char* order = argc > 1 ? argv[1] : "";
  pthread_t threads[8];
  if (!strcmp(order, "scan")) scan();
  if (!strcmp(order, "ask")) quiet(1);
  if (!strcmp(order, "trigger")) quiet(0);
  if (!strcmp(order, "bystander")) {
    static volatile int is_done;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(threads, NULL, bystander, (void*)&is_done);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 20; i++) {
      tracer_off();
      spin(1000);
      tracer_on();
      spin(100);
    }
    is_done = 1;
    pthread_join(threads[0], NULL);
  }
  for (int round = 0; round < 3 && !strcmp(order, "sleepers"); round++) {
    for (int i = 0; i < 8; i++) pthread_create(threads + i, NULL, sleep_at_once, NULL);
    for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
  }
  return 0;
}
