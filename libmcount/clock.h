#pragma once

#include "abi/counter.h"
#include "libmcount/state.h"

#pragma GCC visibility push(hidden)

namespace tracer::runtime {

/// The kernel's original layout, whatever time_t is. 32 bits of uptime are enough.
struct KernelTime {
  unsigned long seconds;
  unsigned long nanoseconds;

  uint64_t in_nanoseconds() const { return uint64_t{seconds} * 1'000'000'000 + nanoseconds; }
};

using ClockFunction = int(int clock, KernelTime* time);

extern abi::Clock clock_in_use;
extern int system_clock_id;
extern ClockFunction* clock_function;
extern bool is_counter_guarded;
extern uint64_t clock_offset; ///< From the recorder's system clock to this process's.

/// With no `vdso_clock_gettime`, the system clock takes a system call.
void start_clock(abi::Clock clock, ClockFunction* vdso_clock_gettime);

/// In nanoseconds. It works at any time, whatever the clock in use.
uint64_t ask_kernel_for_monotonic_time();

/// For each new process, whose system clock may differ from the recorder's. False if `wait_for_recorder`
/// is.
bool follow_time_namespace();

/// From now on, `now` works in a thread that PR_SET_TSC forbids the counter, which the vDSO reads too.
void guard_counter();
uint64_t read_guarded_counter();

inline uint64_t now() {
  if (clock_in_use == abi::Clock::counter)
    return load(is_counter_guarded) ? read_guarded_counter() : abi::read_counter();
  KernelTime time;
  clock_function(system_clock_id, &time);
  return time.in_nanoseconds() - clock_offset;
}

} // namespace tracer::runtime

#pragma GCC visibility pop
