// In each scene, a new thread named "holder" keeps the main thread waiting.
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CALLED __attribute__((noinline))

static int is_stalling;
static int is_about_to_wait;
static clockid_t main_clock;

static int is_asleep(long tid) {
  char text[512];
  snprintf(text, sizeof text, "/proc/self/task/%ld/stat", tid);
  FILE* file = fopen(text, "r");
  const int found = fgets(text, sizeof text, file) && strstr(text, ") S ");
  fclose(file);
  return found;
}

static void wait_for_flag(int* flag) {
  while (!__atomic_exchange_n(flag, 0, __ATOMIC_SEQ_CST)) usleep(200);
}

static long main_cpu_ms(void) {
  struct timespec time;
  clock_gettime(main_clock, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

/// Returns once the main thread has slept or spun for a while, however long it has to wait for a CPU.
CALLED static void stall(void) {
  __atomic_store_n(&is_stalling, 1, __ATOMIC_SEQ_CST);
  wait_for_flag(&is_about_to_wait);
  const long start = main_cpu_ms();
  for (int asleep = 0; asleep < 5 && main_cpu_ms() - start < 100;) {
    usleep(1000);
    asleep = is_asleep(getpid()) ? asleep + 1 : 0;
  }
}

// NOLINTBEGIN(modernize-use-nullptr): C includes this too.
static void* run_holder(void* hold) {
  pthread_setname_np(pthread_self(), "holder");
  ((void (*)(void))hold)();
  return 0;
}

static void scene(void (*hold)(void), void (*wait)(void)) {
  pthread_getcpuclockid(pthread_self(), &main_clock);
  pthread_t thread;
  pthread_create(&thread, 0, run_holder, (void*)hold);
  wait_for_flag(&is_stalling);
  __atomic_store_n(&is_about_to_wait, 1, __ATOMIC_SEQ_CST);
  wait();
  pthread_join(thread, 0);
}
// NOLINTEND(modernize-use-nullptr)
