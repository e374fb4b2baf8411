// `syscall` passes on every argument, result and error, also for the numbers that the runtime steps in for. A child
// of vfork can come back from it on a machine whose calls leave the stack alone. That child never leaves main.
// build: cc -O2 -pg
// out: ok
// calls: work=3
// edges: main>work
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts(#condition), exit(1)))

__attribute__((noipa)) void work(void) {}

static void* map_second_piece(int file, long piece) {
#ifdef SYS_mmap2
  return (void*)syscall(SYS_mmap2, NULL, piece, PROT_READ, MAP_SHARED, file, piece / 4096);
#else
  return (void*)syscall(SYS_mmap, NULL, piece, PROT_READ, MAP_SHARED, file, piece);
#endif
}

int main(void) {
  work();
  const int file = memfd_create("pieces", 0);
  CHECK(pwrite(file, "second", 7, 1 << 16) == 7);
  CHECK(strcmp(map_second_piece(file, 1 << 16), "second") == 0);
  CHECK(syscall(SYS_close, -1) == -1 && errno == EBADF);
  CHECK(syscall(SYS_getppid) == getppid() && errno == EBADF);
  CHECK(syscall(SYS_mlockall, 0) == -1 && errno == EINVAL);
  CHECK(syscall(SYS_execve, (char*)8, NULL, NULL) == -1 && errno == EFAULT);
  char name[16] = "";
  CHECK(syscall(SYS_prctl, PR_SET_NAME, "renamed") == 0 && syscall(SYS_prctl, PR_GET_NAME, name) == 0);
  CHECK(strcmp(name, "renamed") == 0);
  work();
#ifdef __aarch64__
  if (syscall(SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD, 0, 0, 0, 0) == 0) syscall(SYS_exit, 0);
  int status = 1;
  CHECK(wait(&status) > 0 && status == 0);
#endif
  work();
  puts("ok");
}
