// The numbers of the system calls that the injector and the runtime make, on each machine.
#pragma once

#include "binary/machine.h"

namespace tracer::recorder {

struct SystemCall {
  static constexpr uint32_t absent = UINT32_MAX; ///< On that machine.

  std::string_view name;
  uint32_t x86_64;
  uint32_t arm;
  uint32_t aarch64;

  uint32_t number(binary::Machine machine) const {
    return machine == binary::Machine::arm ? arm : machine == binary::Machine::aarch64 ? aarch64 : x86_64;
  }
};

namespace system_call {
inline constexpr SystemCall clone{"clone", 56, 120, 220};
inline constexpr SystemCall close{"close", 3, 6, 57};
inline constexpr SystemCall mmap{"mmap", 9, 192, 222}; ///< On ARM, mmap2.
inline constexpr SystemCall mprotect{"mprotect", 10, 125, 226};
inline constexpr SystemCall mremap{"mremap", 25, 163, 216};
inline constexpr SystemCall munlock{"munlock", 150, 151, 229};
inline constexpr SystemCall munmap{"munmap", 11, 91, 215};
inline constexpr SystemCall send{"send", SystemCall::absent, 289, SystemCall::absent};
inline constexpr SystemCall sendto{"sendto", 44, 290, 206};
inline constexpr SystemCall write{"write", 1, 4, 64};
inline constexpr SystemCall writev{"writev", 20, 146, 66};
} // namespace system_call

/// A thread like any other, with a thread block of its own.
inline constexpr uint64_t agent_clone_flags = 0xd0f00;

} // namespace tracer::recorder
