// A child comes from a bare system call, which runs no fork handler, and returns from its parent's call.
// build: cc -O2 -pg
// out: child says 45
// calls: main=1 split=1 add=20
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

TRACED int add(int a, int b) { return a + b; }

TRACED long split(void) { return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) + 1; }

int main(void) {
  const long pid = split() - 1;
  int sum = 0, status = 0;
  for (int i = 0; i < 10; i++) sum = add(sum, i);
  if (pid == 0) return sum;
  waitpid(pid, &status, 0);
  printf("child says %d\n", WEXITSTATUS(status));
  return 0;
}
