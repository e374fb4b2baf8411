// How a trace of the kernel tells the runtime's system calls from the program's.
#pragma once

#include <stdint.h>

namespace tracer::abi {

/// The low 32 bits of the sixth argument, if the call takes fewer. It depends on the call, so one that is
/// left over in a register means nothing.
constexpr uint32_t own_call_mark(uint64_t number, uint64_t first, uint64_t second) {
  return static_cast<uint32_t>(0x74726163 ^ number ^ first ^ second << 1);
}

} // namespace tracer::abi
