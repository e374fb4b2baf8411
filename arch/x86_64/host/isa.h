#pragma once

#include "arch/common/disassembler.h"
#include "arch/common/instruction_set.h"
#include "arch/x86_64/host/known_instructions.h"

namespace tracer::arch::x86_64 {

enum : Register { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15 };

constexpr RegisterSet argument_registers = set_of(rdi, rsi, rdx, rcx, r8, r9);

/// The general register that Capstone's number is all or a part of.
Register general(unsigned number);

/// The registers by their numbers in machine code.
inline constexpr Register by_encoding[] = {rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                           r8,  r9,  r10, r11, r12, r13, r14, r15};

class Isa final : public InstructionSet {
public:
  const Convention& convention() const override;
  std::optional<Instruction> decode(Bytes code, uint64_t address) override;
  void scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const override;
  void scan_calls(Bytes code, uint64_t address, const BranchVisitor& visit) const override;
  std::optional<uint64_t> find_prologue(Bytes before, uint64_t site, abi::Hook hook) const override;
  bool may_fetch_return_address(Bytes function) const override;
  bool may_follow_frames(Bytes function) const override;
  uint32_t spill_depth(Bytes before, Register pushed) const override;

private:
  Disassembler disassembler_{Disassembler::Mode::x86_64};
  KnownInstructions known_;
};

/// Whether `code` starts with AVX-512's prefix. How much of that Capstone knows depends on its version.
inline bool is_evex(Bytes code) { return peek<uint8_t>(code, 0) == 0x62; }

/// The address that a 32-bit distance at `field` stands for, in an instruction that ends with it.
inline uint64_t relative_target(Bytes code, uint64_t address, size_t field) {
  return address + field + 4 + sign_extend(peek<uint32_t>(code, field), 32);
}

} // namespace tracer::arch::x86_64
