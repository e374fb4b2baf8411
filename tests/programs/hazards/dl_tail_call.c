// A traced function jumps to dlopen, which must still take the RUNPATH from the program.
// lib: plugin -O2 -pg -DLIBRARY
// build: cc -O2 -pg -Wl,--enable-new-dtags,-rpath,$ORIGIN
// out: 49
// calls: main=1 load=1 find=1 square=1
// ends: load=exit-unknown find=returned
// edges: main>load main>find main>square
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

#ifdef LIBRARY

TRACED int square(int x) { return x * x; }

#else

TRACED void* load(const char* name) { return dlopen(name, RTLD_NOW); }

TRACED void* find(void* library, const char* name) { return dlsym(library, name); }

int main(void) {
  void* library = chdir("/") ? NULL : load("libplugin.so");
  if (!library) return 1;
  int (*square)(int) = find(library, "square");
  printf("%d\n", square(7));
  return 0;
}

#endif
