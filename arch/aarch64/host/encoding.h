// The pieces that AArch64 thunks are made of.
#pragma once

#include "arch/aarch64/host/isa.h"
#include "arch/common/patcher.h"

namespace tracer::arch::aarch64 {

inline void put_jump(Assembler& out, uint64_t target, bool links = false) {
  out.put32({(links ? 0x94000000 : 0x14000000) | distance_bits(target, out.here(), 28) >> 2});
}

/// adrp, add
inline void put_address(Assembler& out, Register result, uint64_t address) {
  const uint64_t pages = distance_bits(address >> 12, out.here() >> 12, 21);
  out.put32({0x90000000 | bits(pages, 1, 0) << 29 | bits(pages, 20, 2) << 5 | result,
             0x91000000 | bits(address, 11, 0) << 10 | uint32_t{result} << 5 | result});
}

/// Puts the hook's address where the thunk that follows can load it, and returns that place.
inline uint64_t put_hook_literal(Assembler& area, const Placement& placement) {
  area.align(8);
  area.put64(placement.hook);
  return area.here() - 8;
}

/// Returns the hook's site.
inline uint64_t put_hook_call(Assembler& area, uint64_t literal) {
  area.put32({0xa9bf7bf1}); // stp x17, x30, [sp, #-16]!
  area.note_pushed(16);
  area.put32({0x58000011 | distance_bits(literal, area.here(), 21) >> 2 << 5}); // ldr x17, hook
  area.put32({0xd63f0220, 0xa8c17bf1}); // blr x17; ldp x17, x30, [sp], #16
  area.note_pushed(0);
  return area.here() - 4;
}

} // namespace tracer::arch::aarch64
