#include "libmcount/clock.h"

#include "libmcount/symbols.h"
#include "libmcount/system.h"

#include <time.h>

namespace tracer::runtime {
namespace {

/// The kernel's original layout, whatever time_t is. 32 bits of uptime are enough.
struct KernelTime {
  unsigned long seconds;
  unsigned long nanoseconds;
};

int (*vdso_clock_gettime)(int, KernelTime*);

} // namespace

abi::Clock clock_in_use;

void start_clock(abi::Clock clock) {
  clock_in_use = clock;
  vdso_clock_gettime =
      reinterpret_cast<decltype(vdso_clock_gettime)>(find_in_vdso(machine::vdso_clock_gettime));
}

uint64_t monotonic_time() {
  KernelTime time;
  if (vdso_clock_gettime)
    vdso_clock_gettime(CLOCK_MONOTONIC, &time);
  else
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return uint64_t{time.seconds} * 1'000'000'000 + time.nanoseconds;
}

} // namespace tracer::runtime
