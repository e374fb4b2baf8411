// Children that end in the way that the first argument names.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int* volatile nowhere;

__attribute__((no_instrument_function)) static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

void boom(void) { *nowhere = 1; }

int crashing_child(void) {
  const int child = fork();
  if (child == 0) boom();
  return child;
}

/// Prints whether each way to wait returns what it should.
void wait_in_every_way(const char* self) {
  int status = 0;
  siginfo_t info;
  struct rusage usage;
  char command[4200];
  snprintf(command, sizeof command, "exec %s boom", self);
  int is_right = crashing_child() == wait(NULL);
  is_right &= waitpid(crashing_child(), &status, 0) > 0 && WTERMSIG(status) == SIGSEGV;
  is_right &= crashing_child() == wait3(NULL, 0, &usage);
  is_right &= wait4(crashing_child(), &status, 0, NULL) > 0 && WTERMSIG(status) == SIGSEGV;
  is_right &= waitid(P_PID, crashing_child(), &info, WEXITED | WNOWAIT) == 0 && info.si_status == SIGSEGV;
  is_right &= waitid(P_PID, info.si_pid, &info, WEXITED) == 0 && info.si_status == SIGSEGV;
  is_right &= syscall(SYS_wait4, crashing_child(), NULL, 0, NULL) > 0;
  is_right &= syscall(SYS_waitid, P_PID, crashing_child(), &info, WEXITED, NULL) == 0;
  if (*self) {
    is_right &= WTERMSIG(system(command)) == SIGSEGV;
    is_right &= WTERMSIG(pclose(popen(command, "r"))) == SIGSEGV;
  }
  status = 7;
  is_right &= wait(&status) == -1 && errno == ECHILD && status == 7;
  puts(is_right ? "right" : "wrong");
}

/// The child lives long enough for the recorder to see it.
void ignore_crashing_child(void) {
  signal(SIGCHLD, SIG_IGN);
  if (fork() == 0) usleep(300000), boom();
  wait(NULL);
}

void spin(volatile long long* started) {
  *started = now();
  for (;;) continue;
}

/// Prints the least and the most time that `spin` can have taken. The child then stays a zombie for a while.
void kill_child(void) {
  volatile long long* started = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const long long forked = now();
  const int child = fork();
  if (child == 0) spin(started);
  while (!*started) usleep(1000);
  usleep(400000);
  const long long least = now() - *started;
  kill(child, SIGKILL);
  siginfo_t info;
  waitid(P_PID, child, &info, WEXITED | WNOWAIT);
  printf("%lld %lld\n", least, now() - forked);
  usleep(200000);
  wait(NULL);
}

void* wait_for_ever(void* unused) {
  for (;;) wait(NULL);
  return unused;
}

void cancel_waiter(void) {
  const int child = fork();
  if (child == 0) pause();
  pthread_t thread;
  void* result = NULL;
  pthread_create(&thread, NULL, wait_for_ever, NULL);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  kill(child, SIGTERM);
  wait(NULL);
  puts(result == PTHREAD_CANCELED ? "right" : "wrong");
}

static pthread_barrier_t all_started;

void* doze(void* unused) {
  pthread_barrier_wait(&all_started);
  for (;;) pause();
  return unused;
}

void* culprit(void* aborts) {
  pthread_barrier_wait(&all_started);
  usleep(50000);
  if (aborts) abort();
  boom();
  return NULL;
}

void crash_among_threads(void* aborts) {
  pthread_t thread;
  pthread_barrier_init(&all_started, NULL, 6);
  for (int i = 0; i < 5; i++) pthread_create(&thread, NULL, i == 2 ? culprit : doze, aborts);
  doze(NULL);
}

int main(int argc, char** argv) {
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const char* how = argv[1];
  if (!strcmp(how, "boom")) boom();
  if (!strcmp(how, "wait")) wait_in_every_way(argc > 2 ? argv[2] : "");
  if (!strcmp(how, "orphan")) crashing_child();
  if (!strcmp(how, "ignore")) ignore_crashing_child();
  if (!strcmp(how, "kill")) kill_child();
  if (!strcmp(how, "cancel")) cancel_waiter();
  if (!strcmp(how, "threads")) crash_among_threads(argv[2]);
  return 0;
}
