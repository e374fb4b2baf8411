// Nothing here needs a spare register or changes the flags.
#include "arch/arm/host/movers.h"

#include <bit>

namespace tracer::arch::arm {
namespace {

constexpr uint32_t always = 14;

class Mover {
public:
  Mover(Assembler& area, uint64_t bias, const binary::ElfFile& file)
      : area_(area), bias_(bias), file_(file) {}

  /// An IT block is taken apart, as its instructions may grow.
  bool put(const MovedInstruction& moved) {
    const Instruction& instruction = moved.instruction;
    first_ = peek<uint16_t>(moved.bytes, 0);
    second_ = peek<uint16_t>(moved.bytes, 2);
    const uint32_t condition = bits(if_then_, 3, 0) != 0 ? bits(if_then_, 7, 4) : always;
    const bool is_guarded = bits(if_then_, 3, 0) != 0;
    if_then_ = instruction.guarded_count > 0 ? first_ : (if_then_ & 0xe0) | (if_then_ << 1 & 0x1f);
    if (instruction.guarded_count > 0 || instruction.is_nop) return true;

    if (!depends_on_address(instruction)) {
      if (is_guarded) area_.put16({0xbf08 | condition << 4}); // it
      area_.put(moved.bytes);
      return true;
    }
    if (!instruction.is_conditional || (is_guarded && condition >= always))
      return put_equivalent(instruction);

    // The opposite branch skips it.
    const uint64_t skip = area_.here();
    const bool tests_register = !is_guarded && bits(first_, 15, 12) == 0xb; // cbz, cbnz
    const uint32_t own_condition = instruction.size == 2 ? bits(first_, 11, 8) : bits(first_, 9, 6);
    area_.put16({tests_register ? (first_ & 0xfd07) ^ 0x0800
                                : 0xd000 | ((is_guarded ? condition : own_condition) ^ 1) << 8});
    if (!put_equivalent(instruction)) return false;
    area_.fill_in(skip, static_cast<uint32_t>(area_.here() - skip - 4) / 2 << (tests_register ? 3 : 0));
    return true;
  }

private:
  bool put_equivalent(const Instruction& instruction) {
    if (instruction.flow == Flow::call) {
      if (!instruction.target && instruction.destination_register().value_or(lr) >= sp) return false;
      put_constant(lr, instruction.end() + bias_); // The callee returns, and unwinds, into the function.
    }
    if (instruction.target) {
      align();
      area_.put16({0xf8df, 0xf000}); // ldr.w pc, [pc]
      area_.put32({*instruction.target + bias_});
    } else if (instruction.flow == Flow::call) {
      area_.put16({first_ & 0xff7f}); // bx
    } else if (computes_address(instruction)) {
      put_constant(instruction.operations[0].subject, *instruction.operand + bias_);
    } else if ((first_ & 0xff78) == 0x4478) { // add register, pc
      const uint32_t sum = bits(first_, 7, 7) << 3 | bits(first_, 2, 0);
      if (sum == sp || sum == pc) return false;
      for (const uint32_t mask : {0xffU, 0xff00U, 0xff0000U, 0xff000000U})
        put_addition(sum, static_cast<uint32_t>(pc_at(instruction.address) + bias_) & mask);
    } else {
      return instruction.operand && put_literal_load(*instruction.operand);
    }
    return true;
  }

  bool put_literal_load(uint64_t literal) {
    align();
    if (bits(first_, 15, 11) == 0b01001) // ldr, in 16 bits
      area_.put16({0xf8df, bits(first_, 10, 8) << 12 | 4});
    else if ((first_ & 0xfe1f) == 0xf81f) // ldr, ldrb, ldrh and their signed forms
      area_.put16({first_ | 0x80, (second_ & 0xf000) | 4});
    else if ((first_ & 0xff7f) == 0xe95f || (first_ & 0xff3f) == 0xed1f) // ldrd, vldr
      area_.put16({first_ | 0x80, (second_ & 0xff00) | 1});
    else
      return false;
    area_.put16({0xe004, nop}); // b over the literal
    return put_literal(area_, file_, literal);
  }

  void put_constant(uint32_t result, uint64_t value) {
    for (const auto& [opcode, half] :
         {std::pair(0xf240U, bits(value, 15, 0)), std::pair(0xf2c0U, bits(value, 31, 16))})
      put_with_immediate(opcode | half >> 12, result, half); // movw, movt
  }

  /// `amount` spans at most eight bits.
  void put_addition(uint32_t sum, uint32_t amount) {
    const auto zeros = static_cast<uint32_t>(std::countl_zero(amount));
    put_with_immediate(0xf100 | sum, sum,
                       amount < 256 ? amount : (zeros + 8) << 7 | (amount >> (24 - zeros) & 0x7f));
  }

  void put_with_immediate(uint32_t first, uint32_t result, uint32_t field) {
    area_.put16(
        {first | bits(field, 11, 11) << 10, bits(field, 10, 8) << 12 | result << 8 | bits(field, 7, 0)});
  }

  void align() {
    if (area_.here() % 4 != 0) area_.put16({nop});
  }

  static constexpr uint32_t nop = 0xbf00;

  Assembler& area_;
  uint64_t bias_;
  const binary::ElfFile& file_;
  uint32_t first_ = 0;
  uint32_t second_ = 0;
  uint32_t if_then_ = 0; ///< The processor's ITSTATE.
};

} // namespace

bool move_thumb(Assembler& area, uint64_t bias, const binary::ElfFile& file,
                std::span<const MovedInstruction> moved) {
  Mover mover(area, bias, file);
  for (const MovedInstruction& one : moved) {
    if (&one != moved.data()) area.unwind_as(one.instruction.address + bias);
    if (!mover.put(one)) return false;
  }
  return true;
}

} // namespace tracer::arch::arm
