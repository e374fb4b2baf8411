// Passes the same strings twice, and the second time any system call that could test a page is fatal.
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static const char* name;

void take(const char* text) {}

__attribute__((no_instrument_function)) static void forbid_tests(void) {
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 3, 0),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 3),
                                 BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

static void* pass_strings(void* unused) {
  char buffer[3 * 4096];
  const char* texts[] = {"literal", strcpy(buffer + 2 * 4096, "stack"), strdup("heap"), name, strerror(1)};
  for (int round = 0; round < 2; round++) {
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) take(texts[i]);
    if (round == 0) forbid_tests();
  }
  return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER ? unused : "no filter";
}

int main(int count, char** arguments) {
  name = arguments[1];
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  pthread_t thread;
  void* failure;
  pthread_create(&thread, NULL, pass_strings, NULL);
  pthread_join(thread, &failure);
  return failure || pass_strings(NULL);
}
