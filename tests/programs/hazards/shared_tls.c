// build: cc -O1 -pg
// arch: x86-64
// out: done
// calls: child=6 child_step=60000 parent_step=20000 borrower=1 forked=1
// edges: child>child_step
// edges: main>parent_step
// open: yes
// Tasks from a bare clone share their parent's TLS, and run while it does. Later ones reuse their stacks.
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

enum { children = 3, steps = 10000, stack_size = 1 << 16 };

static char stacks[children][stack_size] __attribute__((aligned(16)));

TRACED void child_step(void) {}
TRACED void parent_step(void) {}
TRACED void forked(void) {}
TRACED int borrower(void* unused) { return 0; }

TRACED int child(void* unused) {
  for (int i = 0; i < steps; i++) child_step();
  return 0;
}

int main(void) {
  int status = 0, failed = 0;
  clone(borrower, stacks[0] + stack_size, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL);
  wait(NULL);
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < children; i++) clone(child, stacks[i] + stack_size, CLONE_VM | SIGCHLD, NULL);
    for (int i = 0; i < steps; i++) parent_step();
    while (wait(&status) > 0) failed |= status;
  }
  if (fork() == 0) forked(), _exit(0);
  wait(&status);
  puts(failed | status ? "failed" : "done");
}
