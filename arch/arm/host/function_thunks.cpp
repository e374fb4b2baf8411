// The first four bytes of a function become a jump: one ARM instruction, or up to two Thumb instructions and
// the rest of their IT block.
//
//   before              after         thunk
//   ldr r3, literal     b.w thunk     call the hook
//   push {r4, lr}                     ldr.w r3, a copy of the literal
//   ...                 ...           push {r4, lr}
//                                     b.w back
#include "arch/arm/host/encoding.h"
#include "arch/arm/host/movers.h"
#include "arch/common/code_reader.h"
#include "arch/common/patchers.h"

namespace tracer::arch::arm {

bool put_literal(Assembler& area, const binary::ElfFile& file, uint64_t address) {
  if (code_around(file, address).size() == 0 || file.dynamic().has_text_relocations) return false;
  const Bytes literal = file.bytes_at(address);
  area.put32({peek<uint32_t>(literal, 0), peek<uint32_t>(literal, 4)});
  return true;
}

bool move_arm(Assembler& area, uint64_t bias, const binary::ElfFile& file, const MovedInstruction& moved) {
  const Instruction& instruction = moved.instruction;
  const auto word = peek<uint32_t>(moved.bytes, 0);
  if (!depends_on_address(instruction)) {
    if (!instruction.is_nop) area.put32({word});
    return true;
  }
  // The flags mean nothing at a function's entry, and a call from there would lose the return address.
  if (instruction.is_conditional || instruction.flow == Flow::call) return false;
  if (instruction.target) {
    area.put32({0xe51ff004, *instruction.target + bias}); // ldr pc, [pc, #-4]
    return true;
  }
  if (computes_address(instruction)) {
    // ldr; b over the word
    area.put32({0xe59f0000 | (word & 0xf000), 0xea000000, *instruction.operand + bias});
    return true;
  }
  const uint32_t offset_bits = (word & 0x0f3f0000) == 0x051f0000   ? 0xfff // ldr, ldrb
                               : (word & 0x0f3f0e00) == 0x0d1f0a00 ? 0x0ff // vldr
                               : (word & 0x0f6f0090) == 0x014f0090 ? 0xf0f // ldrd, ldrh
                                                                   : 0;
  if (offset_bits == 0 || !instruction.operand) return false;
  area.put32({word & ~offset_bits, 0xea000001}); // b over the literal
  return put_literal(area, file, *instruction.operand);
}

size_t Patcher::jump_size() const { return 4; }
void Patcher::write_jump(Assembler& code, uint64_t target) const { put_jump(code, target); }
Landing Patcher::landing(Bytes /*function*/) const { return {}; }

/// `tbb` and `tbh` count halfwords from their table, which follows them and ends before its first target.
static void scan_table_branch(Bytes code, uint64_t address, size_t at, const BranchVisitor& visit) {
  const bool has_halfwords = bit(peek<uint32_t>(code, at), 20);
  const size_t table = at + 4;
  for (size_t entry = table, end = code.size(); entry < end; entry += has_halfwords ? 2 : 1) {
    const size_t count = has_halfwords ? peek<uint16_t>(code, entry) : peek<uint8_t>(code, entry);
    const size_t target = table + 2 * count;
    if (target <= entry) return;
    end = std::min(end, target);
    visit({.address = address + at, .target = (address + target) | thumb_bit});
  }
}

/// Only gcc's Thumb tables can lead backwards other than through a branch instruction or an absolute address.
/// They hold distances from their own start, and follow `add base, entry; bx base`.
void Patcher::scan_jump_tables(const binary::ElfFile& file, const BranchVisitor& visit) const {
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes code = file.bytes_at(range.begin, range.size());
    for (size_t at = range.begin % 2; at + 4 <= code.size(); at += 2) {
      if ((peek<uint32_t>(code, at) & 0xffe0ffff) == 0xf000e8df)
        scan_table_branch(code, range.begin, at, visit);
      if ((peek<uint32_t>(code, at) & 0xff87ff00) != 0x47004400) continue;
      const uint64_t table = (range.begin + at + 7) & ~uint64_t{3};
      for (auto entry = static_cast<size_t>(table - range.begin); bit(peek<uint32_t>(code, entry), 0);
           entry += 4) {
        const uint64_t target = table + sign_extend(peek<uint32_t>(code, entry), 32);
        if (!range.contains(target)) break;
        visit({.address = range.begin + at, .target = target});
      }
    }
  }
}

Thunk Patcher::write_hook_call(Assembler& area, const Placement& placement, uint64_t address) const {
  area.unwind_as(std::nullopt);
  return put_hook_call(area, placement, address);
}

uint64_t Patcher::write_detour_jump(Assembler& area, const Placement& /*placement*/, uint64_t address) const {
  area.unwind_as(std::nullopt);
  const uint64_t entry = area.here() | (address & thumb_bit);
  const uint64_t distance = pc_at(entry) - (area.here() - sizeof(abi::Detour));
  // sub ip, pc, #distance; ldr pc, [ip]
  is_thumb(address) ? area.put16({0xf2af, 0x0c00 | distance, 0xf8dc, 0xf000})
                    : area.put32({0xe24fc000 | distance, 0xe59cf000});
  return entry;
}

/// The hook takes the word above its sp for a return address. A zero there ends any walk.
///
///    | ip, lr       | sp + 8
///    | the flags, 0 | sp
ProbeCall Patcher::write_probe_call(Assembler& area, const Placement& placement, uint64_t address) const {
  const bool in_thumb = is_thumb(address);
  area.unwind_as(address + placement.bias);
  area.note_pushed(16);
  // push {ip, lr}; mrs ip, apsr; mov lr, #0; b over the literal that follows
  if (in_thumb && area.here() % 4 == 0) area.put16({0xbf00});
  in_thumb ? area.put16({0xe92d, 0x5000, 0xf3ef, 0x8c00, 0xf04f, 0x0e00, 0xe001})
           : area.put32({0xe92d5000, 0xe10fc000, 0xe3a0e000, 0xea000000});
  const uint64_t site = put_hook_call(area, placement, address).site;
  area.note_pushed(16);
  // msr apsr_nzcvqg, ip; pop {ip, lr}
  in_thumb ? area.put16({0xf38c, 0x8c00, 0xe8bd, 0x5000}) : area.put32({0xe12cf00c, 0xe8bd5000});
  area.note_pushed(0);
  return {site, 16, {ip, lr}};
}

bool Patcher::write_moved(Assembler& area, const Placement& placement, const binary::ElfFile& file,
                          std::span<const MovedInstruction> moved) const {
  const Instruction& last = moved.back().instruction;
  if (!(is_thumb(last.address) ? move_thumb(area, placement.bias, file, moved)
                               : move_arm(area, placement.bias, file, moved.front())))
    return false;
  if (last.falls_through()) {
    area.unwind_as(last.end() + placement.bias);
    put_jump(area, last.end() + placement.bias);
  }
  return true;
}

} // namespace tracer::arch::arm
