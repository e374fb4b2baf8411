// Takes the steps in its arguments, in order, so that a test can lead a process anywhere before it works.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
enum { crowd_size = 40, segment_count = 6, segment_size = 20 << 20 };

static pthread_barrier_t all_alive;
static char* segments[segment_count];

__attribute__((noinline)) void work(void) { __asm__ volatile(""); }

static void* visit(void* unused) {
  work();
  pthread_barrier_wait(&all_alive);
  return unused;
}

/// More threads at a time than the memory that the process has mapped so far has room for.
static void crowd(void) {
  pthread_t threads[crowd_size];
  pthread_barrier_init(&all_alive, NULL, crowd_size);
  for (int i = 0; i < crowd_size; i++) CHECK(pthread_create(&threads[i], NULL, visit, NULL) == 0);
  for (int i = 0; i < crowd_size; i++) pthread_join(threads[i], NULL);
}

static void make_segments(void) {
  for (int i = 0; i < segment_count; i++)
    CHECK((segments[i] = shmat(shmget(IPC_PRIVATE, segment_size, 0600), NULL, 0)) != (void*)-1);
}

static void check_segments(void) {
  static char zeros[segment_size];
  for (int i = 0; i < segment_count; i++) CHECK(memcmp(segments[i], zeros, segment_size) == 0);
}

static void exit_as_child_does(void) {
  int status;
  CHECK(wait(&status) > 0);
  exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

/// Starts `program` with one argument. Those that take an environment get one of their own.
static void start(const char* how, char* program, char* argument) {
  char* words[] = {program, argument, NULL};
  char* own[] = {"A=1", "B=2", NULL};
  char command[4200];
  snprintf(command, sizeof command, "%s %s", program, argument);
  pid_t pid;
  if (!strcmp(how, "execve")) execve(program, words, own);
  if (!strcmp(how, "execvpe")) execvpe(program, words, own);
  if (!strcmp(how, "execle")) execle(program, program, argument, NULL, own);
  if (!strcmp(how, "fexecve")) fexecve(open(program, O_RDONLY | O_CLOEXEC), words, own);
  if (!strcmp(how, "execveat")) execveat(AT_FDCWD, program, words, own, 0);
  if (!strcmp(how, "SYS_execve")) syscall(SYS_execve, program, words, own);
  if (!strcmp(how, "SYS_execveat")) syscall(SYS_execveat, AT_FDCWD, program, words, own, 0);
  if (!strcmp(how, "execv")) execv(program, words);
  if (!strcmp(how, "execvp")) execvp(program, words);
  if (!strcmp(how, "execl")) execl(program, program, argument, NULL);
  if (!strcmp(how, "execlp")) execlp(program, program, argument, NULL);
  if (!strcmp(how, "system")) exit(system(command) != 0);
  if (!strcmp(how, "popen")) exit(pclose(popen(command, "w")) != 0);
  if (!strcmp(how, "posix_spawn")) CHECK(posix_spawn(&pid, program, NULL, NULL, words, own) == 0);
  if (!strcmp(how, "posix_spawnp")) CHECK(posix_spawnp(&pid, program, NULL, NULL, words, own) == 0);
  if (!strcmp(how, "vfork") && vfork() == 0) _exit(execve(program, words, own));
  exit_as_child_does();
}

static void take(char* step) {
  if (!strcmp(step, "work")) work();
  if (!strcmp(step, "toil"))
    for (int i = 0; i < 200000; i++) work();
  if (!strcmp(step, "crowd")) crowd();
  if (!strcmp(step, "nobody")) CHECK(setgid(65534) == 0 && setuid(65534) == 0);
  if (!strcmp(step, "ipc")) CHECK(unshare(CLONE_NEWIPC) == 0);
  if (!strcmp(step, "net")) CHECK(unshare(CLONE_NEWNET) == 0);
  if (!strcmp(step, "pid")) CHECK(unshare(CLONE_NEWPID) == 0);
  if (!strcmp(step, "fork") && fork() != 0) exit_as_child_does();
  if (!strcmp(step, "segments")) make_segments();
  if (!strcmp(step, "untouched")) check_segments();
  if (!strcmp(step, "clearenv")) clearenv();
  if (!strcmp(step, "unsetenv")) unsetenv("LD_PRELOAD");
  if (!strcmp(step, "environment"))
    for (char** variable = environ; *variable; variable++) puts(*variable);
  if (!strcmp(step, "descriptors"))
    for (int fd = 3; fd < 100; fd++) CHECK(fcntl(fd, F_GETFD) < 0);
}

/// Steps are separated by commas. After them may come: how to start a program, its path, and its argument.
int main(int argc, char** argv) {
  for (char* step = strtok(argv[1], ","); step; step = strtok(NULL, ",")) take(step);
  if (argc == 5) start(argv[2], argv[3], argv[4]);
  return 0;
}
