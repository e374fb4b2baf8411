#pragma once

#include "arch/common/disassembler.h"
#include "arch/common/instruction_set.h"

namespace tracer::arch::arm {

enum : Register { r0, r1, r2, r3, r7 = 7, fp = 11, ip, sp, lr, pc };

/// The general register that has this number in Capstone.
Register general(int number);

/// ARM and Thumb.
class Isa final : public InstructionSet {
public:
  const Convention& convention() const override;
  uint64_t without_mode(uint64_t address) const override { return address & ~thumb_bit; }
  std::optional<Instruction> decode(Bytes code, uint64_t address) override;
  void scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const override;
  std::optional<uint64_t> find_prologue(Bytes before, uint64_t site, abi::Hook hook) const override;
  bool may_fetch_return_address(Bytes function) const override;
  bool may_follow_frames(Bytes function) const override;
  uint64_t with_mode_of_call(Bytes before, uint64_t site) const override;

private:
  Disassembler arm_{Disassembler::Mode::arm};
  Disassembler thumb_{Disassembler::Mode::thumb};
};

constexpr bool is_thumb(uint64_t address) { return (address & thumb_bit) != 0; }

/// What the instruction at `address` reads from the pc.
constexpr uint64_t pc_at(uint64_t address) {
  return is_thumb(address) ? address - thumb_bit + 4 : address + 8;
}

/// The direct jump or call that `code` starts with, if any.
std::optional<Branch> decode_branch(Bytes code, uint64_t address);

} // namespace tracer::arch::arm
