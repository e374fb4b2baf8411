// The top of every generated C and C++ program.
#pragma once

#include "support.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

// Unlike `noipa`, this lets gcc keep values in the registers that a callee is known to leave alone.
#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noinline, noclone, no_icf))
#endif

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

TRACED static uint32_t place_of_caller(void) {
  __asm__ volatile("");
  return place_in_program(__builtin_return_address(0));
}

static const char* const texts[] = {"absolute", "birthday", "calendar", "daughter"};

#ifdef __cplusplus
struct Guard {
  uint32_t frame;
  Entry cleanup;

  ~Guard() {
    log_landing(frame);
    cleanup(1);
  }
};
#endif
