#include "arch/aarch64/host/isa.h"

#include "binary/variant_functions.h"

#include <algorithm>

namespace tracer::arch::aarch64 {

std::optional<DistanceField> distance_field(uint32_t word) {
  if (bits(word, 30, 26) == 0b00101) return long_distance; // b, bl
  if (bits(word, 31, 24) == 0x54 || bits(word, 30, 25) == 0b011010)
    return DistanceField{5, 19};                                   // b.cond, cbz
  if (bits(word, 30, 25) == 0b011011) return DistanceField{5, 14}; // tbz
  return std::nullopt;
}

uint64_t computed_address(uint32_t word, uint64_t address) {
  const uint64_t distance = sign_extend(bits(word, 23, 5) << 2 | bits(word, 30, 29), 21);
  return is_adrp(word) ? (address & ~uint64_t{0xfff}) + (distance << 12) : address + distance;
}

Isa::Isa(const binary::ElfFile& file) : variant_functions_(binary::read_variant_functions(file)) {}

bool Isa::has_own_convention(uint64_t function) const {
  return std::ranges::binary_search(variant_functions_, function);
}

const Convention& Isa::convention() const {
  static const Convention aapcs64{.word_size = 8,
                                  .stack_pointer = sp,
                                  .link_register = lr,
                                  .arguments = registers_between(x0, x8),
                                  .results = registers_between(x0, x7),
                                  .call_clobbered = registers_between(x0, x18) | set_of(lr),
                                  .binding_clobbered = set_of(x16, x17),
                                  .return_clobbered = registers_between(x8 + 1, x17),
                                  .frame_bases = {sp, fp},
                                  .frame_pointers = {fp}};
  return aapcs64;
}

void Isa::scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const {
  for (size_t at = -address % 4; at + 4 <= code.size(); at += 4) {
    const auto word = peek<uint32_t>(code, at);
    if (const auto field = distance_field(word))
      visit(
          {address + at, address + at + 4, address + at + field->read(word), bits(word, 31, 26) == 0b100101});
  }
}

/// There is no data between functions, so the one before ends with the last jump, call or trap.
std::optional<uint64_t> Isa::find_prologue(Bytes before, uint64_t site, abi::Hook /*hook*/) const {
  bool has_saved_link = false;
  for (size_t distance = 8; distance <= before.size(); distance += 4) {
    const auto word = peek<uint32_t>(before, before.size() - distance);
    if (signing_key(word) != 0) return site - distance;
    const auto field = distance_field(word);
    const bool ends_function = (field && field->width == long_distance.width) ||
                               bits(word, 31, 25) == 0b1101011 || bits(word, 31, 21) == 0b11010100001 ||
                               bits(word, 31, 16) == 0;
    if (ends_function) return has_saved_link ? std::optional(site - distance + 4) : std::nullopt;
    has_saved_link |= (word & 0xff407fff) == 0xa9007bfd; // stp x29, x30, [sp...
  }
  return std::nullopt;
}

/// `mov xN, x30`, or `xpaclri`.
bool Isa::may_fetch_return_address(Bytes function) const {
  for (size_t at = 0; at < function.size(); at += 4)
    if (const auto word = peek<uint32_t>(function, at); (word & ~31U) == 0xaa1e03e0 || word == 0xd50320ff)
      return true;
  return false;
}

/// `ldr xN, [x29]`, `ldp xN, xM, [x29]`, `mov xN, x29`, or `str x29` to somewhere above sp or x29.
bool Isa::may_follow_frames(Bytes function) const {
  for (size_t at = 0; at < function.size(); at += 4) {
    const auto whole = peek<uint32_t>(function, at);
    if ((whole & 0xffc003bf) == 0xf90003bd && bits(whole, 21, 10) != 0) return true;
    const uint32_t word = whole & ~31U;
    if (word == 0xf94003a0 || (word & ~0x7c00U) == 0xa94003a0 || word == 0xaa1d03e0) return true;
  }
  return false;
}

} // namespace tracer::arch::aarch64
