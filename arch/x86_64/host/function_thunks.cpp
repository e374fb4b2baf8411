// The first five bytes of a function, behind any endbr64, become a jump:
//
//   before                after         thunk
//   push %rbx             jmp thunk     call *hook(%rip)
//   mov 8(%rdi), %rbx                   push %rbx
//   ...                   ...           mov 8(%rdi), %rbx
//                                       jmp back
//
// A moved call pushes its old return address and jumps, so the callee returns and unwinds into the function.
#include "arch/common/code_reader.h"
#include "arch/common/eh_frame_writer.h"
#include "arch/common/patchers.h"
#include "arch/x86_64/host/encoding.h"
#include "arch/x86_64/host/isa.h"

#include <algorithm>
#include <map>

namespace tracer::arch::x86_64 {
namespace {

bool put_copy(Assembler& area, uint64_t bias, const Instruction& instruction, std::vector<uint8_t> bytes) {
  if (instruction.operand) {
    if (instruction.operand_field == 0) return false;
    const uint64_t distance = distance_bits(*instruction.operand + bias, area.here() + bytes.size(), 32);
    std::memcpy(&bytes[instruction.operand_field], &distance, 4);
  }
  area.put(bytes);
  return true;
}

bool put_conditional_jump(Assembler& area, Bytes bytes, uint64_t target) {
  const bool is_long = bytes.size() >= 6;
  const uint8_t opcode = bytes[bytes.size() - (is_long ? 5 : 2)];
  if ((opcode & 0xf0) != (is_long ? 0x80 : 0x70)) return false; // loop, jrcxz, xbegin
  put_relative(area, {0x0f, 0x80U | (opcode & 0x0f)}, target);
  return true;
}

bool put_call(Assembler& area, uint64_t bias, const MovedInstruction& moved) {
  const Instruction& call = moved.instruction;
  if (std::ranges::count(call.operations, rsp, &Operation::base) > 0) return false;
  // push the word behind the jump
  put_relative(area, {0xff, 0x35}, area.here() + 6 + (call.target ? 5 : call.size));
  area.note_pushed(8);
  if (call.target) {
    put_relative(area, {0xe9}, *call.target + bias);
  } else {
    std::vector<uint8_t> jump(moved.bytes.begin(), moved.bytes.end());
    const auto opcode = std::ranges::find(jump, 0xff);
    if (jump.end() - opcode < 2) return false;
    opcode[1] ^= 0x30; // from ff /2 to ff /4
    if (!put_copy(area, bias, call, std::move(jump))) return false;
  }
  area.put64(call.end() + bias);
  return true;
}

bool put_moved(Assembler& area, uint64_t bias, const MovedInstruction& moved) {
  const Instruction& instruction = moved.instruction;
  if (instruction.is_nop) return true;
  area.unwind_as(instruction.address + bias);
  if (instruction.flow == Flow::call) return put_call(area, bias, moved);
  if (!instruction.target) return put_copy(area, bias, instruction, {moved.bytes.begin(), moved.bytes.end()});
  if (instruction.is_conditional) return put_conditional_jump(area, moved.bytes, *instruction.target + bias);
  put_relative(area, {0xe9}, *instruction.target + bias);
  return true;
}

} // namespace

size_t Patcher::jump_size() const { return 5; }
void Patcher::write_jump(Assembler& code, uint64_t target) const { put_relative(code, {0xe9}, target); }
Landing Patcher::landing(Bytes function) const {
  return peek<uint32_t>(function, 0) == endbr64 ? Landing{4} : Landing{};
}

/// Position-independent tables hold distances from their own start, which the code gets with `lea`.
void Patcher::scan_jump_tables(const binary::ElfFile& file, const BranchVisitor& visit) const {
  std::map<uint64_t, uint64_t> users;
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes code = file.bytes_at(range.begin, range.size());
    for (size_t at = 0; at + 7 <= code.size(); at++)
      if ((peek<uint32_t>(code, at) & 0xc7fffb) == 0x058d48)
        users[relative_target(code, range.begin, at + 3)] = range.begin + at;
  }
  for (auto user = users.begin(); user != users.end(); ++user) {
    const auto [table, lea] = *user;
    // It may be a label. A function may take its own address, so no source is named.
    visit({.target = table});
    const Bytes entries =
        file.bytes_at(table, std::next(user) == users.end() ? UINT64_MAX : std::next(user)->first - table);
    const binary::AddressRange code = code_around(file, lea);
    for (size_t at = 0; at + 4 <= entries.size(); at += 4) {
      const uint64_t target = table + sign_extend(peek<uint32_t>(entries, at), 32);
      if (!code.contains(target)) break;
      visit({.address = lea, .target = target});
    }
  }
}

Thunk Patcher::write_hook_call(Assembler& area, const Placement& placement, uint64_t address) const {
  area.align(16, int3);
  area.unwind_as(address + placement.bias);
  const uint64_t entry = area.here();
  return {entry, put_hook_call(area, placement)};
}

uint64_t Patcher::write_detour_jump(Assembler& area, const Placement& placement, uint64_t address) const {
  area.unwind_as(address + placement.bias);
  const uint64_t entry = area.here();
  put_relative(area, {0x4c, 0x8d, 0x1d}, entry - sizeof(abi::Detour)); // lea detour(%rip), %r11
  area.put8({0x41, 0xff, 0x23});                                       // jmp *(%r11)
  return entry;
}

/// The hook takes the word above its own return address for another, so that is what it finds there.
///
///    | the red zone           | rsp + 16
///    | the flags              | rsp + 8
///    | the way back from here | rsp
ProbeCall Patcher::write_probe_call(Assembler& area, const Placement& placement, uint64_t address) const {
  constexpr uint8_t red_zone = 128;
  area.unwind_as(address + placement.bias);
  area.put8({0x48, 0x8d, 0x64, 0x24, 0x80}); // lea -128(%rsp), %rsp
  area.note_pushed(red_zone);
  area.put8({0x9c}); // pushf
  area.note_pushed(red_zone + 8);
  area.put8({0xe8, 11, 0, 0, 0, 0x9d}); // call 1f; popf
  area.note_pushed(red_zone);
  area.put8({0x48, 0x8d, 0xa4, 0x24, red_zone, 0, 0, 0}); // lea 128(%rsp), %rsp
  area.note_pushed(0);
  area.put8({0xeb, 7}); // jmp 2f; 1:
  area.note_pushed(red_zone + 16);
  const uint64_t site = put_hook_call(area, placement);
  area.put8({0xc3}); // ret; 2:
  area.note_pushed(0);
  return {site, red_zone + 16};
}

bool Patcher::write_moved(Assembler& area, const Placement& placement, const binary::ElfFile& /*file*/,
                          std::span<const MovedInstruction> moved) const {
  for (const MovedInstruction& one : moved)
    if (!put_moved(area, placement.bias, one)) return false;
  const Instruction& last = moved.back().instruction;
  if (last.falls_through() && last.flow != Flow::call) {
    area.unwind_as(last.end() + placement.bias);
    write_jump(area, last.end() + placement.bias);
  }
  return true;
}

binary::AddressRange Patcher::write_unwind_table(Assembler& area, const Placement& /*placement*/,
                                                 const binary::ElfFile& /*file*/) const {
  return write_eh_frame(area, {.stack_pointer = rsp, .return_column = 16});
}

} // namespace tracer::arch::x86_64
