// Restricts itself as its arguments say, and then works in many threads and in a child.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
enum { crowd_size = 20, more_than_a_ring = 100000 };

static pthread_barrier_t all_alive;

__attribute__((noinline)) void work(void) { __asm__ volatile(""); }

static void* visit(void* unused) {
  work();
  pthread_barrier_wait(&all_alive);
  return unused;
}

static void work_everywhere(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_t threads[crowd_size];
  pthread_barrier_init(&all_alive, NULL, crowd_size);
  for (int i = 0; i < crowd_size; i++) CHECK(pthread_create(&threads[i], &small, visit, NULL) == 0);
  for (int i = 0; i < crowd_size; i++) pthread_join(threads[i], NULL);
  int status = 0;
  if (fork() == 0) {
    for (int i = 0; i < more_than_a_ring; i++) work();
    _exit(0);
  }
  CHECK(wait(&status) > 0 && status == 0);
}

static void print_locked_kilobytes(void) {
  char line[256];
  FILE* status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (!strncmp(line, "VmLck:", 6)) printf("%d\n", atoi(line + 6));
}

/// Any other system call kills the process.
static void allow_only(char** numbers) {
  struct sock_filter filter[200] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
  unsigned short size = 1;
  for (; *numbers; numbers++) {
    filter[size++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(*numbers), 0, 1);
    filter[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }
  filter[size++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS);
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){size, filter}) == 0);
}

/// Does what makes the runtime need one more of its lists of system calls.
static void work_under_filter(char* self, const char* what, char** numbers) {
  if (!strcmp(what, "namespace")) CHECK(unshare(CLONE_NEWPID) == 0);
  if (!strcmp(what, "undumpable")) CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
  void* library = dlopen("libm.so.6", RTLD_NOW);
  allow_only(numbers);
  int status = 0;
  if (!strcmp(what, "namespace") && fork() != 0) exit(wait(&status) < 0 || status != 0);
  if (!strcmp(what, "lock")) CHECK(mlockall(MCL_CURRENT | MCL_ONFAULT) == 0 && mlockall(MCL_CURRENT) == 0);
  if (!strcmp(what, "lock")) CHECK(munlockall() == 0);
  CHECK(dlclose(library) == 0);
  if (!strcmp(what, "exec")) CHECK(execl(self, self, "again", NULL) == 0);
}

/// With "bare-" in front of `how`, it goes by way of `syscall`.
int main(int argc, char** argv) {
  const int is_bare = !strncmp(argv[1], "bare-", 5);
  const char* how = argv[1] + 5 * is_bare;
  if (!strcmp(how, "lock")) {
    const rlim_t limit = atoi(argv[3]);
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){limit, limit}) == 0);
    if (argc > 4 && geteuid() == 0) CHECK(setuid(65534) == 0);
    printf("%ld\n", is_bare ? syscall(SYS_mlockall, atoi(argv[2])) : mlockall(atoi(argv[2])));
    print_locked_kilobytes();
  }
  if (!strcmp(how, "counter"))
    CHECK((is_bare ? syscall(SYS_prctl, PR_SET_TSC, PR_TSC_SIGSEGV) : prctl(PR_SET_TSC, PR_TSC_SIGSEGV)) ==
          0);
  if (!strcmp(how, "allocate")) CHECK(sbrk(atoi(argv[2])) != (void*)-1);
  if (!strcmp(how, "seccomp")) work_under_filter(argv[0], argv[2], argv + 3);
  work_everywhere();
  int mode = 0;
  if (!strcmp(how, "counter")) CHECK(prctl(PR_GET_TSC, &mode) == 0 && mode == PR_TSC_SIGSEGV);
  return 0;
}
