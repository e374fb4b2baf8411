// Does what each line of its input says, and then answers with its pid and its peak memory in KB.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

static jmp_buf target;
static pthread_barrier_t all_started;
static volatile int interrupts;

TRACED void tick(void) { __asm__ volatile(""); }

TRACED void nap(long milliseconds) { usleep(1000 * milliseconds); }

TRACED void handle(long milliseconds) {
  if (milliseconds) nap(milliseconds);
  tick();
  __asm__ volatile("");
}

TRACED void escape(void) { longjmp(target, 1); }

TRACED void crash(void) { *(volatile int*)8 = 0; }

TRACED void on_interrupt(int number) { interrupts += number == SIGINT; }

TRACED void* visit(void* barrier) {
  if (barrier) pthread_barrier_wait(barrier);
  return NULL;
}

TRACED void run_threads(int count, int at_once) {
  pthread_t threads[at_once];
  pthread_barrier_init(&all_started, NULL, at_once);
  for (; count > 0; count -= at_once) {
    for (int i = 0; i < at_once; i++) pthread_create(&threads[i], NULL, visit, &all_started);
    for (int i = 0; i < at_once; i++) pthread_join(threads[i], NULL);
  }
}

TRACED void obey(const char* order, long count) {
  if (!strcmp(order, "tick"))
    while (count--) tick();
  if (!strcmp(order, "handle"))
    while (count--) handle(0);
  if (!strcmp(order, "jump"))
    for (volatile long left = count; left > 0; left--)
      if (!setjmp(target)) escape();
  if (!strcmp(order, "slow")) handle(count);
  if (!strcmp(order, "threads")) run_threads(count, 1);
  if (!strcmp(order, "crowd")) run_threads(count, count);
  if (!strcmp(order, "astray") && chdir("absent") == 0) abort();
  if (!strcmp(order, "crash")) crash();
  if (!strcmp(order, "catch")) signal(SIGINT, on_interrupt);
  if (!strcmp(order, "daemon") && fork() != 0) _exit(count);
  if (!strcmp(order, "exit")) exit(count + interrupts);
  __asm__ volatile("");
}

int main(void) {
  char order[16];
  for (long count; scanf("%15s %ld", order, &count) == 2; fflush(stdout)) {
    obey(order, count);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%d %ld\n", getpid(), usage.ru_maxrss);
  }
  return 0;
}
