// Three neighbouring pages each have a function that is short and frequent. With OWN_PROTECTION the program makes
// the second writable. It prints which of them it can write to in the end.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define ON_OWN_PAGE __attribute__((noipa, aligned(4096)))

static volatile int sink;
ON_OWN_PAGE void first(void) { sink += 1, sink ^= 2; }
ON_OWN_PAGE void second(void) { sink += 3, sink ^= 4; }
ON_OWN_PAGE void third(void) { sink += 5, sink ^= 6; }

static char* page_of(void (*function)(void)) { return (char*)((uintptr_t)function & -4096); }

/* Has the kernel write a byte over itself. */
ON_OWN_PAGE static int is_writable(char* byte) {
  int ends[2];
  return !pipe(ends) && write(ends[1], byte, 1) == 1 && read(ends[0], byte, 1) == 1;
}

int main(void) {
#ifdef OWN_PROTECTION
  mprotect(page_of(second), 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  /* Code that can't be run for a while hasn't been unloaded. */
  mprotect(page_of(third), 4096, PROT_READ);
  dlclose(dlopen("libm.so.6", RTLD_NOW));
  mprotect(page_of(third), 4096, PROT_READ | PROT_EXEC);
#endif
  for (int round = 0; round < 20; round++) {
    for (int i = 0; i < 5000; i++) first(), second(), third();
    usleep(10000);
  }
  printf("%d%d%d\n", is_writable(page_of(first)), is_writable(page_of(second)), is_writable(page_of(third)));
  return 0;
}
