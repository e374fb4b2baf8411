// Passes pointers into a mapped file, which stands for a device too, and prints whether the first was read.
// With an argument, it first takes a seccomp filter under which the kernel can't be asked for a copy. Any
// further arguments are a command to run instead.
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { page = 1 << 16, usual = PROT_READ | PROT_WRITE, many = 100 };

static char data[page] __attribute__((aligned(page)));

void in_file(const char* text) {}
void in_memory(const char* text) {}

static int forbid_copies(void) {
  struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){4, filter});
}

int main(int argc, char** argv) {
  if (argc > 1 && forbid_copies()) return 1;
  if (argc > 2) return execv(argv[2], argv + 2);
  const int file = memfd_create("file", 0);
  if (write(file, "file", 4) != 4 || ftruncate(file, 2 * page)) return 1;

  char* mapped = mmap(NULL, 2 * page, usual, MAP_SHARED, file, 0);
  in_file(mapped + page);
  unsigned char pages[page / 4096] = {0};
  mincore(mapped + page, page, pages);
  printf("%d", pages[0] & 1);

  char* elsewhere = mmap(NULL, 2 * page, usual, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  in_file(mremap(mapped, 2 * page, 2 * page, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere));
  munmap(elsewhere, 2 * page);
  in_memory(strcpy(mmap(elsewhere, page, usual, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), "memory"));
  in_memory(strcpy(data, "memory"));
  in_file(mmap(data, page, usual, MAP_SHARED | MAP_FIXED, file, 0));
  for (int i = 0; i < many; i++) mapped = mmap(NULL, page, usual, MAP_SHARED, file, 0);
  in_file(mapped);
  if (ftruncate(file, 0)) return 1;
  in_file(data);
  return 0;
}
