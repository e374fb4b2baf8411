#define _GNU_SOURCE
#include "records.h"
#include "support.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ALTERNATE_STACK_SIZE = 1 << 20, MOST_THREADS = 8, MOST_TICKS = 200 };

static void begin_thread(void) {
  identify_thread();
  void* stack = mmap(NULL, ALTERNATE_STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED || sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = ALTERNATE_STACK_SIZE}, NULL))
    abort();
}

void begin_program(void) {
  open_log();
  begin_thread();
}

// One tick at a time, and only so many, so that the program advances however slowly it runs.
static void ask_for_tick(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 40}, NULL); }

void start_timer(Entry handler) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
  ask_for_tick();
}

void count_tick(void) {
  static int ticks;
  append(TICK, 0);
  if (++ticks < MOST_TICKS) ask_for_tick();
}

void end_program(void) { signal(SIGALRM, SIG_IGN); }

struct Job {
  pthread_t thread;
  Entry entry;
  int32_t seed;
};

static void* run_job(void* argument) {
  const struct Job* job = argument;
  begin_thread();
  job->entry(job->seed);
  return NULL;
}

void run_threads(Entry entry, int32_t seed, int32_t count) {
  struct Job jobs[MOST_THREADS];
  for (int i = 0; i < count; i++) {
    jobs[i] = (struct Job){.entry = entry, .seed = seed ^ i};
    if (pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]) != 0) abort();
  }
  for (int i = 0; i < count; i++) pthread_join(jobs[i].thread, NULL);
}

void exit_thread(void) {
  append(EXIT_THREAD, 0);
  pthread_exit(NULL);
}

void exit_process(void) { _exit(0); }

void run_as_child(Entry entry, int32_t seed) {
  append(BEGIN_CHILD, identify_thread());
  entry(seed);
  exit_process();
}

void wait_for_child(int32_t pid) {
  int status;
  if (waitpid(pid, &status, 0) != pid || status != 0) abort();
  identify_thread(); // A child of vfork has overwritten ours.
}

void run_forked(Entry entry, int32_t seed) {
  const pid_t pid = fork();
  if (pid == 0) run_as_child(entry, seed);
  wait_for_child(pid);
}

static bool is_split_off;

void split(void) {
  const pid_t pid = fork();
  is_split_off = pid == 0;
  if (is_split_off) {
    append(BEGIN_CHILD, identify_thread());
  } else {
    wait_for_child(pid);
  }
}

void end_split(void) {
  if (is_split_off) exit_process();
}

void raise_signal(Entry handler, int32_t number, bool on_alternate_stack) {
  const int flags = SA_NODEFER | (on_alternate_stack ? SA_ONSTACK : 0); // A handler may jump out.
  if (sigaction(SIGRTMIN + number, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL))
    abort();
  raise(SIGRTMIN + number);
}
