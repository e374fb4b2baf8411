// The program runs itself again through fork, vfork, posix_spawn and system, and the children's calls count.
// arch: x86-64
// build: cc -O0 -pg
// build: cc -O2 -pg
// out: fork 10, vfork 20, posix_spawn 30, system 40
// calls: by_fork=1 by_vfork=1 by_spawn=1 by_system=1 become=2 reap=3 child=4 child_add=100 report=1
// edges: main>by_fork main>by_vfork main>by_spawn main>by_system by_fork,by_vfork,by_spawn>reap
// edges: main>child child>child_add main>report
// open: yes
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

extern char** environ;
static char* self;
static int statuses[4];

TRACED int child_add(int a, int b) { return a + b; }

TRACED void child(int count, int* sum) {
  while (count--) *sum = child_add(*sum, 1);
}

TRACED __attribute__((noreturn)) void become(char* count) {
  execl(self, self, count, (char*)NULL);
  _exit(127);
}

TRACED int reap(pid_t pid) {
  int status;
  return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TRACED void by_fork(void) {
  pid_t pid = fork();
  if (pid == 0) become("10");
  statuses[0] = reap(pid);
}

TRACED void by_vfork(void) {
  pid_t pid = vfork();
  if (pid == 0) become("20");
  statuses[1] = reap(pid);
}

TRACED void by_spawn(void) {
  pid_t pid;
  statuses[2] = posix_spawn(&pid, self, NULL, NULL, (char*[]){self, "30", NULL}, environ) ? -1 : reap(pid);
}

TRACED void by_system(void) {
  setenv("SELF", self, 1);
  int status = system("\"$SELF\" 40");
  statuses[3] = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TRACED void report(void) {
  printf("fork %d, vfork %d, posix_spawn %d, system %d\n", statuses[0], statuses[1], statuses[2],
         statuses[3]);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    int sum = 0;
    child(atoi(argv[1]), &sum);
    return sum;
  }
  self = argv[0];
  by_fork();
  by_vfork();
  by_spawn();
  by_system();
  report();
  return 0;
}
