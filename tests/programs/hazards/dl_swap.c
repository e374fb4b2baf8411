// Two libraries of the same layout are loaded and unloaded in turn, so one address has different names over time.
// lib: alpha -O2 -pg -DRUN=alpha_run -DSTEP=alpha_step -DFACTOR=11
// lib: gamma -O2 -pg -DRUN=gamma_run -DSTEP=gamma_step -DFACTOR=13
// build: cc -O2 -pg
// out: alpha 110, gamma 273\nalpha 110, gamma 273\nalpha 110, gamma 273
// calls: main=1 use=6 alpha_run=3 alpha_step=15 gamma_run=3 gamma_step=21
// edges: main>use use>alpha_run alpha_run>alpha_step use>gamma_run gamma_run>gamma_step
#include <dlfcn.h>
#include <stdio.h>

#define TRACED __attribute__((noipa))

#ifdef RUN

TRACED static int STEP(int x) { return FACTOR * x; }

TRACED int RUN(int count) {
  int sum = 0;
  for (int x = 0; x < count; x++) sum += STEP(x);
  return sum;
}

#else

TRACED int use(const char* path, const char* name, int count) {
  void* library = dlopen(path, RTLD_NOW);
  if (!library) return -1;
  int (*run)(int) = dlsym(library, name);
  int sum = run(count);
  dlclose(library);
  return dlopen(path, RTLD_NOW | RTLD_NOLOAD) ? -2 : sum; /* it must really be gone */
}

int main(void) {
  for (int round = 0; round < 3; round++) {
    int alpha = use("./libalpha.so", "alpha_run", 5);
    int gamma = use("./libgamma.so", "gamma_run", 7);
    printf("alpha %d, gamma %d\n", alpha, gamma);
  }
  return 0;
}

#endif
