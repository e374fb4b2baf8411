// Puts breakpoints into the runtime, to see where a call goes and to interrupt it there. The offsets are from
// the start of libmcount.so.
//
//   breakpoints count ONE OTHER        prints in how many of 100 rounds neither was reached
//   breakpoints burst CALLS FROM TO    a handler makes CALLS calls at each instruction from FROM to TO, in turn
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNTRACED __attribute__((no_instrument_function))

// In calls.c or calls.rs.
int outer(int value);
int leaf(int value);

#if defined(__x86_64__)
static const uint16_t undefined_instruction = 0x0b0f;
#elif defined(__aarch64__)
static const uint32_t undefined_instruction = 0;
#else
static const uint32_t undefined_instruction = 0xe7f000f0;
#endif

static struct Breakpoint {
  char* place;
  char code[sizeof undefined_instruction];
} breakpoints[2];
static char* runtime;
static volatile int set_count, burst, hits, leaves;

// Nothing from here to `make_calls` calls a library, since that would be traced and could reach a breakpoint.
UNTRACED static void put_code(char* place, const void* code) {
  __builtin_memcpy(place, code, sizeof undefined_instruction);
  __builtin___clear_cache(place, place + sizeof undefined_instruction);
}

UNTRACED static void set_breakpoint(long offset) {
  struct Breakpoint* breakpoint = &breakpoints[set_count++];
  breakpoint->place = runtime + offset;
  __builtin_memcpy(breakpoint->code, breakpoint->place, sizeof breakpoint->code);
  put_code(breakpoint->place, &undefined_instruction);
}

UNTRACED static void clear_breakpoints(void) {
  for (; set_count; set_count--) put_code(breakpoints[set_count - 1].place, breakpoints[set_count - 1].code);
}

UNTRACED static void on_breakpoint(int signal) {
  (void)signal;
  if (!set_count) abort();
  clear_breakpoints();
  hits++;
  for (int i = 0; i < burst; i++) leaves += leaf(0);
}

// One place calls `outer`, so that only the first round has new edges.
UNTRACED __attribute__((noinline)) static void make_calls(void) {
  if (outer(5) != 7) abort();
}

UNTRACED static long open_code(long offset) {
  const uintptr_t page = getpagesize();
  if (mprotect((void*)((uintptr_t)(runtime + offset) & -page), page, PROT_READ | PROT_WRITE | PROT_EXEC))
    abort();
  return offset;
}

UNTRACED int main(int argc, char** argv) {
  Dl_info library;
  if (!dladdr(dlsym(RTLD_DEFAULT, "tracer_request"), &library)) abort();
  runtime = library.dli_fbase;
  signal(SIGILL, on_breakpoint);
  make_calls();

  const long first = open_code(atol(argv[argc - 2])), last = open_code(atol(argv[argc - 1]));
  int rounds = 0;
  if (strcmp(argv[1], "count") == 0) {
    for (; rounds < 100; rounds++) {
      set_breakpoint(first);
      set_breakpoint(last);
      make_calls();
      clear_breakpoints();
    }
    printf("%d\n", rounds - hits);
    return 0;
  }
  burst = atoi(argv[2]);
  for (long offset = first; offset < last; offset += sizeof undefined_instruction, rounds++) {
    set_breakpoint(offset);
    make_calls();
    clear_breakpoints();
  }
  printf("%d %d %d\n", rounds + 1, hits, leaves);
}
