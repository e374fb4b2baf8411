// `Patcher::write_moved` for each of the two instruction sets.
#pragma once

#include "arch/arm/host/isa.h"
#include "arch/common/patcher.h"

namespace tracer::arch::arm {

bool move_arm(Assembler& area, uint64_t bias, const binary::ElfFile& file, const MovedInstruction& moved);
bool move_thumb(Assembler& area, uint64_t bias, const binary::ElfFile& file,
                std::span<const MovedInstruction> moved);

/// Whether it would do something else at another address. A table branch has no operations.
inline bool depends_on_address(const Instruction& instruction) {
  return bit(instruction.reads, pc) || instruction.flow == Flow::call ||
         (instruction.flow == Flow::jump && instruction.operations.empty());
}

/// Whether it is `adr`.
inline bool computes_address(const Instruction& instruction) {
  return instruction.operand && instruction.operations.size() == 1 && instruction.operations[0].subject < sp;
}

/// Copies eight bytes from a literal pool. False if they may be others at run time.
bool put_literal(Assembler& area, const binary::ElfFile& file, uint64_t address);

} // namespace tracer::arch::arm
