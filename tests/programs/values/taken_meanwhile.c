// Passes a string whose page is taken away, in the way that its argument names.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { page = 1 << 16, calls = 20000 };

static char data[page] __attribute__((aligned(page)));
static char* volatile text = data;
static volatile int is_done;

void take(const char* text) {}

#define UNTRACED __attribute__((no_instrument_function)) static

UNTRACED void protect(long protection) {
#ifndef BARE
  mprotect(data, page, protection);
#elif defined __x86_64__
  long number = SYS_mprotect;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(data), "S"((long)page), "d"(protection)
               : "rcx", "r11", "memory");
#elif defined __aarch64__
  asm volatile("mov x0, %0; mov x1, %1; mov x2, %2; mov x8, %3; svc 0" ::"r"(data), "i"(page),
               "r"(protection), "i"(SYS_mprotect)
               : "x0", "x1", "x2", "x8", "memory");
#else
  asm volatile("mov r0, %0; mov r1, %1; mov r2, %2; mov ip, r7; mov r7, %3; svc 0; mov r7, ip" ::"r"(data),
               "i"(page), "r"(protection), "i"(SYS_mprotect)
               : "r0", "r1", "r2", "ip", "memory");
#endif
}

UNTRACED void* flicker(void* unused) {
  while (!is_done) protect(PROT_NONE), protect(PROT_READ);
  return unused;
}

/// `free` gives the block back to the kernel.
UNTRACED void* allocate(void* unused) {
  while (!is_done) {
    char* block = malloc(4 * page);
    text = memset(block + 3 * page, 'x', 200);
    free(block);
  }
  return unused;
}

UNTRACED void forbid_copies(void) {
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) exit(2);
}

int main(int count, char** arguments) {
  const char* way = arguments[1];
  take(memset(data, 'x', 200));
  if (!strcmp(way, "once")) {
    protect(PROT_NONE);
    take(data);
    return 0;
  }
  if (count > 2) forbid_copies();
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_TOP_PAD, 0);
  mallopt(M_MMAP_THRESHOLD, !strcmp(way, "heap") ? 16 * page : page);
  pthread_t thread;
  pthread_create(&thread, NULL, !strcmp(way, "data") ? flicker : allocate, NULL);
  for (int i = 1; i < calls; i++) take(text);
  is_done = 1;
  return pthread_join(thread, NULL);
}
