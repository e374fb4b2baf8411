// Functions that ask who called them get the real answer, with a hook of their own or in a library.
// lib: plain -O2 -DLIBRARY
// build: cc -O0 -pg -rdynamic -L. -lplain -Wl,-rpath,$ORIGIN
// build: clang -O2 -pg -rdynamic -L. -lplain -Wl,-rpath,$ORIGIN
// build: cc -O2 -pg -rdynamic -L. -lplain -Wl,-rpath,$ORIGIN
// out: 0 wrong
// calls: leaf=3 with_frame=3 first=3 name_of=12
// edges: main>first first>leaf first>with_frame first,with_frame>name_of
// open: yes
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define TRACED __attribute__((noinline))

#ifdef LIBRARY
void* library_leaf(void) { return __builtin_return_address(0); }

void* library_with_frame(void) {
  char text[300];
  snprintf(text, sizeof text, "%p", text);
  return text[0] ? __builtin_return_address(0) : NULL;
}
#else
void* library_leaf(void);
void* library_with_frame(void);

static volatile int sink;

TRACED const char* name_of(void* address) {
  Dl_info place;
  return dladdr(address, &place) && place.dli_sname ? place.dli_sname : "nobody";
}

TRACED void* leaf(void) {
  sink++;
  return __builtin_return_address(0);
}

TRACED const char* with_frame(void) {
  sink += fflush(stdout);
  const char* name = name_of(__builtin_return_address(0));
  sink++;
  return name;
}

TRACED int first(void) {
  const char* names[] = {name_of(leaf()), with_frame(), name_of(library_leaf()),
                         name_of(library_with_frame())};
  int wrong = 0;
  for (int i = 0; i < 4; i++) wrong += strcmp(names[i], "first") != 0;
  return wrong;
}

int main(void) { printf("%d wrong\n", first() + first() + first()); }
#endif
