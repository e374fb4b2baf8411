// Passes a pointer into [vvar], which is mapped as a device's registers are. Prints whether the kernel
// refuses to copy from there, and may be asked.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

void take(const int* word) {}

int main(void) {
  char line[512];
  int* vvar = NULL;
  for (FILE* maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
    if (strstr(line, "[vvar]")) sscanf(line, "%p", (void**)&vvar);
  const struct iovec to = {line, 1}, from = {vvar, 1};
  printf("%d", prctl(PR_GET_SECCOMP) == 0 && process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0);
  take(vvar);
  take(vvar);
  return !vvar;
}
