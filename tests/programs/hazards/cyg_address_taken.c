// -finstrument-functions names a library's function by the program's PLT entry, once its address is taken.
// lib: part -O2 -finstrument-functions -DLIBRARY
// build: cc -O2 -finstrument-functions -fno-pie -no-pie -L. -lpart -Wl,-rpath,$ORIGIN
// out: 42
// calls: main=1 doubled=1
// edges: main>doubled
#include <stdio.h>

#ifdef LIBRARY

int doubled(int x) { return 2 * x; }

#else

int doubled(int x);

int main(void) {
  int (*volatile function)(int) = doubled;
  printf("%d\n", function(21));
  return 0;
}

#endif
