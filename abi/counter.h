// The processor's own clock: the TSC, or ARM's generic timer. The recorder decides whether it can be used.
#pragma once

#include <stdint.h>

namespace tracer::abi {

inline uint64_t read_counter() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t ticks;
  asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#else
  uint64_t ticks;
#if __ARM_ARCH >= 7
  asm volatile("isb");
#else
  asm volatile(".inst 0xf57ff06f"); // isb, which every core with this timer has.
#endif
  asm volatile("mrrc p15, 1, %Q0, %R0, c14" : "=r"(ticks));
  return ticks;
#endif
}

} // namespace tracer::abi
