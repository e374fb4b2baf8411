// dlopen gets a bare library name that only the program's own RUNPATH can resolve.
// lib: plugin -O2 -pg -DLIBRARY
// build: cc -O2 -pg -Wl,--enable-new-dtags,-rpath,$ORIGIN
// out: sum 295
// calls: main=1 load=1 plugin_run=10 plugin_square=10
// edges: main>load main>plugin_run plugin_run>plugin_square
#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

#ifdef LIBRARY

TRACED static int plugin_square(int x) { return x * x; }

TRACED int plugin_run(int x) { return plugin_square(x) + 1; }

#else

TRACED void* load(const char* name) {
  void* library = dlopen(name, RTLD_NOW);
  if (!library) puts(dlerror());
  return library;
}

int main(void) {
  mkdir("elsewhere", 0700); /* so that no search of the current directory finds the library */
  if (chdir("elsewhere")) return 1;
  void* library = load("libplugin.so");
  if (!library) return 1;
  int (*run)(int) = dlsym(library, "plugin_run");
  int sum = 0;
  for (int x = 0; x < 10; x++) sum += run(x);
  printf("sum %d\n", sum);
  return 0;
}

#endif
