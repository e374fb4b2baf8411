// Functions that jump to dlopen and dlsym. The plugin takes 50 ms to load.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <time.h>

#ifdef PLUGIN
__attribute__((constructor)) static void set_up(void) {
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do clock_gettime(CLOCK_MONOTONIC, &now);
  while ((now.tv_sec - start.tv_sec) * 1e9 + (now.tv_nsec - start.tv_nsec) < 50e6);
}
int answer = 42;
#else
__attribute__((noipa)) void* load(const char* name) { return dlopen(name, RTLD_NOW | RTLD_GLOBAL); }
__attribute__((noipa)) void* find(void* scope) { return dlsym(scope, "answer"); }
__attribute__((noipa)) int check(const int* answer) { return answer && *answer == 42; }

int main(int argc, char** argv) {
  void* plugin = load(argv[argc - 1]);
  return !(plugin && check(find(plugin)) && check(find(RTLD_NEXT)));
}
#endif
