// Passes a string whose page a signal handler keeps taking away and giving back.
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { page = 1 << 16, signals = 1000 };

static char data[page] __attribute__((aligned(page)));
static char* text = data;
static volatile int count;

void take(const char* text) {}
void last(const char* text) {}

__attribute__((no_instrument_function)) static void flicker(int signal) {
  if (count < signals) mprotect(text, page, ++count % 2 ? PROT_NONE : PROT_READ);
}

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "mapped")) text = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(text, page, PROT_READ | PROT_WRITE);
  memset(text, 'x', 200);
  signal(SIGALRM, flicker);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  while (count < signals) take(text);
  last(text);
  return 0;
}
