#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const char* take(const char* text) { return text; }

int main(void) {
  const long page = sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(memory, 'a', page);
  mprotect(memory + page, page, PROT_NONE);
  errno = EDOM;
  take((char*)1);
  take((char*)-1);
  take(memory + page);
  take(memory + page - 3);
  take(memory);
  memory[128] = 0;
  take(memory);
  return errno != EDOM;
}
