// Prints who its functions find above them, in each way that needs no unwinder. It prints the same traced.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "../../../include/tracer.h"

#define TRACED __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#ifdef LIBRARY
void* in_library(void) { return __builtin_return_address(1); }
#else
void* in_library(void);

static jmp_buf target;

TRACED void print(void* address) {
  Dl_info place;
  printf("%s ", !address ? "none" : dladdr(address, &place) && place.dli_sname ? place.dli_sname : "nobody");
}

TRACED void* own(void) {
  NO_TAIL_CALL();
  return __builtin_return_address(0);
}

TRACED void first(void) {
  print(__builtin_return_address(1));
  NO_TAIL_CALL();
}

TRACED void second(void) {
  first();
  print(__builtin_return_address(2)); // As a tail call.
}

TRACED void both(void) {
  print(__builtin_return_address(0));
  print(__builtin_return_address(1));
  NO_TAIL_CALL();
}

TRACED void jumper(void) {
  print(__builtin_return_address(1));
  longjmp(target, 1);
}

#if defined __arm__ && !defined __clang__
enum { next = -1 }; // gcc points at the return address.
#else
enum { next = 0 };
#endif

TRACED void walker(int count) {
  for (void** frame = __builtin_frame_address(0); count-- > 0; frame = frame[next]) print(frame[next + 1]);
}

TRACED void inner(const char* way) {
  if (!strcmp(way, "own")) print(own());
  if (!strcmp(way, "outer")) second();
  if (!strcmp(way, "library")) print(in_library());
  if (!strcmp(way, "off")) tracer_off(), second(), tracer_on();
  if (!strcmp(way, "both")) both();
  if (!strcmp(way, "jump") && !setjmp(target)) jumper();
  if (!strcmp(way, "walk")) walker((int)strlen(way) - 1);
  NO_TAIL_CALL();
}

TRACED void middle(const char* way) {
  inner(way);
  NO_TAIL_CALL();
}

TRACED void outer(const char* way) {
  middle(way);
  puts("");
  NO_TAIL_CALL();
}

int main(int argc, char** argv) {
  for (int round = 0; round < 3; round++) outer(argv[argc - 1]);
  return 0;
}
#endif
