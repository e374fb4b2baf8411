// Calls into an instrumented library, an ordinary one and the C library, and compares function pointers.
#include <stdio.h>
#include <stdlib.h>

#if defined(INSTRUMENTED)

int doubled(int x) { return 2 * x; }

#elif defined(ORDINARY)

int parsed(const char* text) { return strtol(text, NULL, 10) + 1; }

int is_puts(int (*function)(const char*)) { return function == puts; }

#else

int doubled(int x);
int parsed(const char* text);
int is_puts(int (*function)(const char*));

int main(void) {
  puts(is_puts(puts) && doubled(parsed("20")) == 42 ? "same" : "different");
  return 0;
}

#endif
