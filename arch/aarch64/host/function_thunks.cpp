// One instruction becomes a jump, in one store:
//
//   before                      after         thunk
//   bti c, or paciasp           (the same)    call the hook
//   stp x29, x30, [sp, #-16]!   b thunk       stp x29, x30, [sp, #-16]!
//   ...                         ...           b back
#include "arch/aarch64/host/encoding.h"
#include "arch/common/code_reader.h"
#include "arch/common/eh_frame_writer.h"
#include "arch/common/patchers.h"

namespace tracer::arch::aarch64 {
namespace {

bool put_pc_relative(Assembler& area, uint32_t word, uint64_t operand) {
  const auto result = static_cast<Register>(bits(word, 4, 0));
  const bool is_load = bit(word, 27);
  if (result == sp || (is_load && (bit(word, 26) || bits(word, 31, 30) == 3)))
    return false; // no register to spare
  put_address(area, result, operand);
  constexpr uint32_t loads[] = {0xb9400000, 0xf9400000, 0xb9800000}; // ldr w, ldr x, ldrsw
  if (is_load) area.put32({loads[bits(word, 31, 30)] | uint32_t{result} << 5 | result});
  return true;
}

/// A table of bytes or halfwords that count instructions from a label:
///   cmp index, #last; adrp and add table; ldrb or ldrh entry, [table, index]; adr base, label; br
/// Other instructions may come between these.
void scan_table(const binary::ElfFile& file, Bytes code, uint64_t address, size_t jump,
                const BranchVisitor& visit) {
  constexpr size_t lookback = 64;
  std::optional<uint64_t> label, last, table, low_bits;
  uint32_t load = 0;
  for (size_t at = jump; at >= 4 && jump - at < lookback;) {
    at -= 4;
    const auto word = peek<uint32_t>(code, at);
    const bool sets_table = load != 0 && bits(word, 4, 0) == bits(load, 9, 5);
    if (!label && (word & 0x9f000000) == 0x10000000) label = computed_address(word, address + at);
    if (load == 0 && (word & 0xbfe00c00) == 0x38600800) load = word;
    if (!low_bits && sets_table && bits(word, 31, 22) == 0x244) low_bits = bits(word, 21, 10);
    if (!table && low_bits && is_adrp(word)) table = computed_address(word, address + at) + *low_bits;
    if (!last && (word & 0x7fc0001f) == 0x7100001f) last = bits(word, 21, 10);
  }
  if (!label || !last || !table) return;
  const unsigned size = bit(load, 30) ? 2 : 1;
  const Bytes entries = file.bytes_at(*table, (*last + 1) * size);
  for (size_t at = 0; at + size <= entries.size(); at += size) {
    const uint64_t entry =
        sign_extend(peek<uint8_t>(entries, at + size - 1) << 8 * (size - 1) | entries[at], 8 * size);
    visit({.address = address + jump, .target = *label + 4 * entry});
  }
}

} // namespace

size_t Patcher::jump_size() const { return 4; }
void Patcher::write_jump(Assembler& code, uint64_t target) const { put_jump(code, target); }

Landing Patcher::landing(Bytes function) const {
  const auto first = peek<uint32_t>(function, 0);
  return is_bti(first) || signing_key(first) != 0 ? Landing{4, signing_key(first)} : Landing{};
}

void Patcher::scan_jump_tables(const binary::ElfFile& file, const BranchVisitor& visit) const {
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes code = file.bytes_at(range.begin, range.size());
    for (size_t at = -range.begin % 4; at + 4 <= code.size(); at += 4)
      if ((peek<uint32_t>(code, at) & 0xfffffc1f) == 0xd61f0000)
        scan_table(file, code, range.begin, at, visit);
  }
}

Thunk Patcher::write_hook_call(Assembler& area, const Placement& placement, uint64_t address) const {
  const uint64_t literal = put_hook_literal(area, placement);
  area.unwind_as(address + placement.bias);
  const uint64_t entry = area.here();
  return {entry, put_hook_call(area, literal)};
}

uint64_t Patcher::write_detour_jump(Assembler& area, const Placement& placement, uint64_t address) const {
  area.unwind_as(address + placement.bias);
  const uint64_t entry = area.here();
  put_address(area, x17, entry - sizeof(abi::Detour));
  area.put32({0xf9400230, 0xd61f0200}); // ldr x16, [x17]; br x16
  return entry;
}

/// The hook takes the word above its sp for a return address. A zero there ends any walk.
///
///    | x17, x30     | sp + 16
///    | the flags, 0 | sp
ProbeCall Patcher::write_probe_call(Assembler& area, const Placement& placement, uint64_t address) const {
  area.unwind_as(address + placement.bias);
  area.put32({0xa9bf7bf1}); // stp x17, x30, [sp, #-16]!
  area.note_pushed(16);
  area.put32({0xd53b4211, 0xa9bf7ff1}); // mrs x17, nzcv; stp x17, xzr, [sp, #-16]!
  area.note_pushed(32);
  put_address(area, x17, placement.area);
  area.put32({0xf9400231, 0xd63f0220}); // ldr x17, [x17]; blr x17
  const uint64_t site = area.here();
  area.put32({0xf84107f1}); // ldr x17, [sp], #16
  area.note_pushed(16);
  area.put32({0xd51b4211, 0xa8c17bf1}); // msr nzcv, x17; ldp x17, x30, [sp], #16
  area.note_pushed(0);
  return {site, 32, {x17, lr}};
}

bool Patcher::write_moved(Assembler& area, const Placement& placement, const binary::ElfFile& /*file*/,
                          std::span<const MovedInstruction> moved) const {
  const Instruction& instruction = moved.front().instruction;
  const auto word = peek<uint32_t>(moved.front().bytes, 0);
  const uint64_t back = instruction.end() + placement.bias;
  if (instruction.flow == Flow::call) return false; // It would lose the return address.
  if (instruction.target) {
    if (instruction.is_conditional) {
      const DistanceField field = *distance_field(word);
      area.put32({(word & ~(((1U << field.width) - 1) << field.low)) | 2U << field.low}); // over the next one
      put_jump(area, back);
    }
    put_jump(area, *instruction.target + placement.bias);
    return true;
  }
  if (instruction.operand && !put_pc_relative(area, word, *instruction.operand + placement.bias))
    return false;
  if (!instruction.operand && !instruction.is_nop) area.put32({word});
  if (instruction.falls_through()) {
    area.unwind_as(back);
    put_jump(area, back);
  }
  return true;
}

binary::AddressRange Patcher::write_unwind_table(Assembler& area, const Placement& /*placement*/,
                                                 const binary::ElfFile& /*file*/) const {
  return write_eh_frame(area, {.stack_pointer = sp, .link_register = lr, .return_column = 32});
}

} // namespace tracer::arch::aarch64
