#pragma once

#include "arch/common/instruction_set.h"

namespace tracer::arch::aarch64 {

enum : Register { x0, x1, x7 = 7, x8, x16 = 16, x17, x18, fp = 29, lr, sp };

constexpr uint32_t nop = 0xd503201f;

constexpr bool is_bti(uint32_t word) { return (word & 0xffffff3f) == 0xd503241f; }
constexpr bool is_adrp(uint32_t word) { return (word & 0x9f000000) == 0x90000000; }

/// The key that an instruction signs the link register with, as an `abi::RecipeFlag`, or zero.
constexpr uint32_t signing_key(uint32_t word) {
  if (word == 0xd503233f || word == 0xdac103fe) return abi::signed_with_key_a; // paciasp; pacia lr, sp
  if (word == 0xd503237f || word == 0xdac107fe) return abi::signed_with_key_b;
  return 0;
}

class Isa final : public InstructionSet {
public:
  explicit Isa(const binary::ElfFile& file);

  const Convention& convention() const override;
  bool has_own_convention(uint64_t function) const override;
  std::optional<Instruction> decode(Bytes code, uint64_t address) override;
  void scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const override;
  std::optional<uint64_t> find_prologue(Bytes before, uint64_t site, abi::Hook hook) const override;
  bool may_fetch_return_address(Bytes function) const override;
  bool may_follow_frames(Bytes function) const override;

private:
  std::vector<uint64_t> variant_functions_;
};

/// Where a direct jump or call keeps its distance, which is counted in instructions.
struct DistanceField {
  unsigned low = 0;
  unsigned width = 0;

  uint64_t read(uint32_t word) const { return sign_extend(word >> low, width) << 2; }
};

constexpr DistanceField long_distance{0, 26};

std::optional<DistanceField> distance_field(uint32_t word);

/// The address that `adr` or `adrp` computes.
uint64_t computed_address(uint32_t word, uint64_t address);

} // namespace tracer::arch::aarch64
