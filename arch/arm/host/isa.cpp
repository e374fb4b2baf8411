#include "arch/arm/host/isa.h"

#include <bit>

namespace tracer::arch::arm {
namespace {

Branch branch(uint64_t address, uint64_t size, uint64_t target, bool is_call) {
  return {address, address + size, bits(target, 31, 0), is_call};
}

std::optional<Branch> decode_arm_branch(uint32_t word, uint64_t address) {
  if (bits(word, 27, 25) != 0b101) return std::nullopt;
  const uint64_t target = pc_at(address) + sign_extend(word << 2, 26);
  if (bits(word, 31, 28) == 0xf) return branch(address, 4, target + 2 * bits(word, 24, 24) + thumb_bit, true);
  return branch(address, 4, target, bit(word, 24));
}

std::optional<Branch> decode_thumb_branch(uint32_t first, uint32_t second, uint64_t address) {
  const uint64_t base = pc_at(address) + thumb_bit;
  if (bits(first, 15, 12) == 0xd && bits(first, 11, 9) != 7) // b<cond>
    return branch(address, 2, base + sign_extend(first << 1, 9), false);
  if (bits(first, 15, 11) == 0x1c) return branch(address, 2, base + sign_extend(first << 1, 12), false); // b
  if ((first & 0xf500) == 0xb100) // cbz, cbnz
    return branch(address, 2, base + (bits(first, 9, 9) << 6 | bits(first, 7, 3) << 1), false);
  if (bits(first, 15, 11) != 0x1e || !bit(second, 15)) return std::nullopt;

  const uint32_t sign = bits(first, 10, 10);
  const uint32_t j1 = bits(second, 13, 13);
  const uint32_t j2 = bits(second, 11, 11);
  const uint32_t low = bits(second, 10, 0) << 1;
  if (!bit(second, 14) && !bit(second, 12)) { // b<cond>.w
    if (bits(first, 9, 7) == 7) return std::nullopt;
    return branch(address, 4,
                  base + sign_extend(sign << 20 | j2 << 19 | j1 << 18 | bits(first, 5, 0) << 12 | low, 21),
                  false);
  }
  const uint64_t distance = sign_extend(
      sign << 24 | (1 ^ j1 ^ sign) << 23 | (1 ^ j2 ^ sign) << 22 | bits(first, 9, 0) << 12 | low, 25);
  if (bit(second, 12)) return branch(address, 4, base + distance, bit(second, 14)); // b.w, bl
  return branch(address, 4, (base + distance) & ~uint64_t{3}, true);                // blx
}

/// Whether a few instructions from `at` on point the frame pointer at the record that `registers` pushed.
bool links_arm_frame(Bytes code, size_t at, uint32_t registers) {
  const auto below = static_cast<uint32_t>(4 * std::popcount(bits(registers, fp - 1, 0)));
  for (size_t next = at; next < at + 16; next += 4) {
    const auto word = peek<uint32_t>(code, next);
    // add fp, sp, #below (gcc points at lr instead), or mov fp, sp
    if (word == 0xe28db000 + below || word == 0xe28db004 + below || (below == 0 && word == 0xe1a0b00d))
      return true;
  }
  return false;
}

bool links_thumb_frame(Bytes code, size_t at, uint32_t registers) {
  const auto words_below = static_cast<uint32_t>(std::popcount(bits(registers, r7 - 1, 0)));
  const auto next = peek<uint16_t>(code, at);
  return next == 0xaf00 + words_below || (words_below == 0 && next == 0x466f); // add r7, sp, #n; mov r7, sp
}

} // namespace

std::optional<Branch> decode_branch(Bytes code, uint64_t address) {
  if (!is_thumb(address)) return decode_arm_branch(peek<uint32_t>(code, 0), address);
  return decode_thumb_branch(peek<uint16_t>(code, 0), peek<uint16_t>(code, 2), address);
}

const Convention& Isa::convention() const {
  static const Convention aapcs{.word_size = 4,
                                .stack_pointer = sp,
                                .link_register = lr,
                                .arguments = registers_between(r0, r3),
                                .results = registers_between(r0, r3),
                                .call_clobbered = registers_between(r0, r3) | set_of(ip, lr),
                                .binding_clobbered = set_of(ip),
                                .frame_bases = {sp, fp, r7},
                                .frame_pointers = {fp, r7}};
  return aapcs;
}

void Isa::scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const {
  for (size_t at = address % 2; at + 2 <= code.size(); at += 2) {
    if (const auto found = decode_branch(code.subspan(at), address + at + thumb_bit)) visit(*found);
    if ((address + at) % 4 != 0) continue;
    if (const auto found = decode_branch(code.subspan(at), address + at)) visit(*found);
  }
}

/// A push alone could be data, or the second half of another instruction. Together with the instruction that
/// makes a frame record of it, which LLVM always adds, it is not.
std::optional<uint64_t> Isa::find_prologue(Bytes before, uint64_t site, abi::Hook /*hook*/) const {
  const size_t step = is_thumb(site) ? 2 : 4;
  for (size_t distance = step; distance <= before.size(); distance += step) {
    const size_t at = before.size() - distance;
    const auto word = peek<uint32_t>(before, at);
    const bool is_prologue =
        !is_thumb(site) ? (word & 0xffffe800) == 0xe92d4800 && links_arm_frame(before, at + 4, word)
        : (word & 0xff80) == 0xb580
            ? links_thumb_frame(before, at + 2, word)
            : (word & 0xe080ffff) == 0x4080e92d && links_thumb_frame(before, at + 4, word >> 16);
    if (is_prologue) return site - distance;
  }
  return std::nullopt;
}

uint64_t Isa::with_mode_of_call(Bytes before, uint64_t site) const {
  const auto call = peek<uint32_t>(before, before.size() - 4);
  const auto previous = peek<uint32_t>(before, before.size() - 8);
  const bool follows_arm_push = previous == 0xe52de004 || previous == 0xe92d4000; // push {lr}
  const bool is_thumb_call = (call & 0xc000f800) == 0xc000f000;
  return site % 4 != 0 || (is_thumb_call && !follows_arm_push) ? site | thumb_bit : site;
}

/// `mov rN, lr`, in either mode.
bool Isa::may_fetch_return_address(Bytes function) const {
  for (size_t at = 0; at < function.size(); at += 2)
    if ((peek<uint16_t>(function, at) & 0xff78) == 0x4670 ||
        (peek<uint32_t>(function, at) & 0x0fff0fff) == 0x01a0000e)
      return true;
  return false;
}

/// `ldr rN, [r7]` in Thumb code, or `ldr rN, [r11]` in either mode, or gcc's `ldr rN, [r11, #-4]`. Or, in a
/// function that has made one of them a frame pointer, a copy of that.
bool Isa::may_follow_frames(Bytes function) const {
  bool has_thumb_frame = false;
  bool has_arm_frame = false;
  for (size_t at = 0; at < function.size(); at += 2) {
    const auto half = peek<uint16_t>(function, at);
    const auto word = peek<uint32_t>(function, at);
    const uint32_t wide = word & 0x0fffffff;
    if ((half & 0xfff8) == 0x6838 || wide == 0xf8d7 || wide == 0xf8db || (word & 0x0fff0fff) == 0x059b0000)
      return true;
    has_thumb_frame |= half >> 8 == 0xaf || half == 0x466f;
    has_arm_frame |= word >> 8 == 0xe28db0 || word == 0xe1a0b00d;
    // mov rN, r7, other than to sp; str r7, [sp, #n]
    if (has_thumb_frame && (((half & 0xff78) == 0x4638 && half != 0x46bd) || half >> 8 == 0x97)) return true;
    const uint32_t any_register = word & 0x0fff0fff;
    const bool stores_it = (word & 0x0f70f000) == 0x0500b000;
    if (has_arm_frame &&
        (any_register == 0x051b0004 || stores_it || (any_register == 0x01a0000b && word != 0xe1a0d00b)))
      return true;
  }
  return false;
}

} // namespace tracer::arch::arm
