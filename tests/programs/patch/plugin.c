// A program with one library that it is linked with, and one that it opens. It reports writable code.
#if defined(LINKED)
int linked_inner(int x) { return x * 3; }
int linked_outer(int x) { return linked_inner(x) + 1; }
#elif defined(OPENED)
static volatile int base;
__attribute__((constructor)) void opened_start(void) { base = 5; }
int opened(int x) { return x + base; }
#else
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int linked_outer(int);
static int small(int x) { return x; }

int main(void) {
  int sum = linked_outer(small(1));
  for (int round = 0; round < 2; round++) {
    void* library = dlopen("./libopened.so", RTLD_NOW);
    sum += ((int (*)(int))dlsym(library, "opened"))(1);
    dlclose(library);
  }
  char line[512];
  for (FILE* maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
    if (strstr(line, " rwx")) fputs(line, stdout);
  printf("%d\n", sum);
}
#endif
