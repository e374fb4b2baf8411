// Times its own functions while it sleeps, starts threads, loads a library, forks and crashes.
//
// Each call is timed from inside and from outside, so the truth lies between the two however busy the machine
// is. A line of the log is "NAME inside|outside WALL CPU", in nanoseconds.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define UNTRACED static __attribute__((no_instrument_function))

typedef struct {
  long long wall, cpu;
} Times;

UNTRACED long long read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

UNTRACED Times now(void) { return (Times){read_clock(CLOCK_MONOTONIC), read_clock(CLOCK_THREAD_CPUTIME_ID)}; }

UNTRACED void log_since(Times start, const char* name, const char* side) {
  const Times end = now();
  dprintf(STDOUT_FILENO, "%s %s %lld %lld\n", name, side, end.wall - start.wall, end.cpu - start.cpu);
}

#define TIMED(name, side, work)                                                                              \
  do {                                                                                                       \
    const Times start = now();                                                                               \
    work;                                                                                                    \
    log_since(start, name, side);                                                                            \
  } while (0)
#define INSIDE(work) TIMED(__func__, "inside", work)
#define CALL(function, ...) TIMED(#function, "outside", function(__VA_ARGS__))

UNTRACED void burn(int milliseconds) {
  const long long end = now().cpu + milliseconds * 1000000LL;
  while (now().cpu < end)
    for (volatile int i = 0; i < 100000; i++) continue;
}

#ifdef PLUGIN

void plugin_work(int milliseconds) { INSIDE(burn(milliseconds)); }

#else

void trivial(int unused) { INSIDE((void)unused); }
void compute(int milliseconds) { INSIDE(burn(milliseconds)); }
void nap(int milliseconds) { INSIDE(usleep(milliseconds * 1000)); }
void in_thread(int milliseconds) { INSIDE((usleep(milliseconds * 2000), burn(milliseconds))); }
void in_child(int milliseconds) { INSIDE((usleep(milliseconds * 2000), burn(milliseconds))); }

void tick(void) {}
void chatter(int count) { INSIDE(for (int i = 0; i < count; i++) tick()); }

void* thread_main(void* unused) {
  CALL(in_thread, 10);
  return unused;
}

void run_threads(int count) {
  pthread_t threads[count];
  const Times start = now();
  for (int i = 0; i < count; i++) pthread_create(threads + i, NULL, thread_main, NULL);
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  log_since(start, __func__, "inside");
}

void use_plugin(const char* path) {
  const Times start = now();
  void (*plugin_work)(int) = (void (*)(int))dlsym(dlopen(path, RTLD_NOW), "plugin_work");
  CALL(plugin_work, 20);
  log_since(start, __func__, "inside");
}

/// Its last stretch has no event, and ends only with its process.
void doomed(int signal) {
  INSIDE(burn(20));
  if (signal == SIGKILL) kill(getpid(), SIGKILL);
  *(volatile int*)NULL = 0;
}

/// The parent times the child's last call from outside.
UNTRACED void run_doomed_child(int signal) {
  const long long start = now().wall;
  if (fork() == 0) doomed(signal);
  struct rusage usage;
  wait3(NULL, 0, &usage);
  const struct timeval user = usage.ru_utime, system = usage.ru_stime;
  const long long cpu = (user.tv_sec + system.tv_sec) * 1000000LL + user.tv_usec + system.tv_usec;
  dprintf(STDOUT_FILENO, "doomed outside %lld %lld\n", now().wall - start, cpu * 1000);
}

int main(void) {
  const struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  CALL(chatter, 400000); // First, so that a small --ring overwrites nothing else.
  CALL(trivial, 0);
  CALL(compute, 20);
  CALL(nap, 40);
  CALL(run_threads, 3);
  CALL(use_plugin, "./libplugin.so");
  if (fork() == 0) {
    CALL(in_child, 20);
    _exit(0);
  }
  wait(NULL);
  run_doomed_child(SIGSEGV);
  run_doomed_child(SIGKILL);
  return 0;
}

#endif
