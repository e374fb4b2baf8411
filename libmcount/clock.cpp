#include "libmcount/clock.h"

#include "libmcount/system.h"

namespace tracer::runtime {

abi::Clock clock_in_use;
ClockFunction* clock_function;

void start_clock(abi::Clock clock, ClockFunction* vdso_clock_gettime) {
  clock_in_use = clock;
  clock_function = vdso_clock_gettime ? vdso_clock_gettime : [](int id, KernelTime* time) {
    return static_cast<int>(syscall(SYS_clock_gettime, id, time));
  };
}

} // namespace tracer::runtime
