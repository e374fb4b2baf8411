// Calls imports in the ways that compilers choose, and checks that their addresses stay what they were.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void* volatile seen;

__attribute__((noinline)) int in_a_loop(int count) {
  int sum = 0;
  while (count--) sum += getuid() == (uid_t)-1;
  return sum;
}

__attribute__((noinline)) int as_a_tail_call(const char* text) { return puts(text); }

__attribute__((noinline)) int called_and_kept(int count) {
  while (count--) {
    getgid();
    seen = getgid;
  }
  return seen == dlsym(RTLD_DEFAULT, "getgid");
}

__attribute__((noinline)) int as_its_own_argument(void) {
  char text[32];
  void* printed = NULL;
  snprintf(text, sizeof text, "%p", (void*)snprintf);
  sscanf(text, "%p", &printed);
  return printed == dlsym(RTLD_DEFAULT, "snprintf");
}

int main(int count, char** words) {
  const int is_right = in_a_loop(count + 4) == 0 && called_and_kept(count) && as_its_own_argument();
  as_a_tail_call(is_right ? "equal" : "different");
}
