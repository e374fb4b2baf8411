#pragma once

#include "abi/counter.h"
#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The kernel's original layout, whatever time_t is. 32 bits of uptime are enough.
struct KernelTime {
  unsigned long seconds;
  unsigned long nanoseconds;
};

using ClockFunction = int(int clock, KernelTime* time);

extern abi::Clock clock_in_use;
extern ClockFunction* clock_function;

/// With no `vdso_clock_gettime`, the system clock takes a system call.
void start_clock(abi::Clock clock, ClockFunction* vdso_clock_gettime);

inline uint64_t now() {
  if (clock_in_use == abi::Clock::counter) return abi::read_counter();
  constexpr int monotonic = 1;
  KernelTime time;
  clock_function(monotonic, &time);
  return uint64_t{time.seconds} * 1'000'000'000 + time.nanoseconds;
}

} // namespace tracer::runtime

#pragma GCC visibility pop
