// The pieces that x86-64 thunks are made of.
#pragma once

#include "arch/common/patcher.h"

namespace tracer::arch::x86_64 {

constexpr uint8_t int3 = 0xcc;
constexpr uint32_t endbr64 = 0xfa1e0ff3;

/// An instruction that ends with the 32-bit distance to `target`.
inline void put_relative(Assembler& out, std::initializer_list<uint64_t> opcode, uint64_t target) {
  out.put8(opcode);
  out.put32({distance_bits(target, out.here() + 4, 32)});
}

/// Returns the hook's site.
inline uint64_t put_hook_call(Assembler& area, const Placement& placement) {
  put_relative(area, {0xff, 0x15}, placement.area); // call *hook(%rip)
  return area.here();
}

} // namespace tracer::arch::x86_64
