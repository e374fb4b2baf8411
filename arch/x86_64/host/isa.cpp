#include "arch/x86_64/host/isa.h"

namespace tracer::arch::x86_64 {

const Convention& Isa::convention() const {
  // gcc keeps the stack pointer at entry in r10 or r13 while it realigns the stack.
  static const Convention system_v{.word_size = 8,
                                   .stack_pointer = rsp,
                                   .link_register = no_register,
                                   .arguments = argument_registers,
                                   .results = set_of(rax, rdx),
                                   .call_clobbered = argument_registers | set_of(rax, r10, r11),
                                   .binding_clobbered = set_of(r10, r11),
                                   // The runtime's assembly assumes rbp wherever that is a frame pointer.
                                   .frame_bases = {rbp, rsp, r13, r10},
                                   .frame_pointers = {rbp}};
  return system_v;
}

void Isa::scan_branches(Bytes code, uint64_t address, const BranchVisitor& visit) const {
  for (size_t at = 0; at + 2 <= code.size(); at++) {
    const uint8_t opcode = code[at];
    const uint8_t second = code[at + 1];
    const auto report = [&](size_t size, bool is_call, bool is_through_slot) {
      if (at + size > code.size()) return;
      const uint64_t end = address + at + size;
      const uint64_t target =
          size == 2 ? end + sign_extend(second, 8) : relative_target(code, address, at + size - 4);
      visit({address + at, end, target, is_call, is_through_slot});
    };
    if (opcode == 0xe8 || opcode == 0xe9) // call, jmp
      report(5, opcode == 0xe8, false);
    else if (opcode == 0xff && (second == 0x15 || second == 0x25)) // call, jmp *slot(%rip)
      report(6, second == 0x15, true);
    else if (opcode == 0x0f && (second & 0xf0) == 0x80) // jcc
      report(6, false, false);
    else if (opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0) // jmp, jcc, loop, jrcxz
      report(2, false, false);
  }
}

void Isa::scan_calls(Bytes code, uint64_t address, const BranchVisitor& visit) const {
  const std::string_view text = as_text(code);
  const auto find_all = [&](char last_byte, size_t size, bool is_through_slot) {
    for (size_t at = size - 5;
         (at = text.find(last_byte, at)) != std::string_view::npos && at + 5 <= text.size(); at++)
      if (!is_through_slot || code[at - 1] == 0xff)
        visit({address + at + 5 - size, address + at + 5, relative_target(code, address, at + 1), true,
               is_through_slot});
  };
  find_all('\xe8', 5, false);
  find_all('\x15', 6, true);
}

uint32_t Isa::spill_depth(Bytes before, Register pushed) const {
  // push -8(%r10); push %rbp; mov %rsp, %rbp
  constexpr std::string_view copy_and_frame = "\x41\xff\x72\xf8\x55\x48\x89\xe5";
  std::string_view code = as_text(before);
  const size_t frame = code.find(copy_and_frame);
  if (pushed != r10 || frame == std::string_view::npos) return 0;
  code.remove_prefix(frame + copy_and_frame.size());
  for (uint32_t depth = 1;; depth++) {
    if (code.starts_with("\x41\x52")) return depth; // push %r10
    if (code.starts_with('\x41')) code.remove_prefix(1);
    const bool is_push = !code.empty() && code.front() >= 0x50 && code.front() <= 0x57;
    if (!is_push) return 0;
    code.remove_prefix(1);
  }
}

std::optional<uint64_t> Isa::find_prologue(Bytes before, uint64_t site, abi::Hook hook) const {
  const std::string_view code = as_text(before);
  const auto address_of = [&](size_t offset) { return site - code.size() + offset; };
  if (hook == abi::Hook::fentry) {
    if (code.size() < 6) return std::nullopt;
    const size_t call = code.size() - (code.substr(code.size() - 6).starts_with("\xff\x15") ? 6 : 5);
    constexpr std::string_view push_r10 = "\x41\x52"; // A nested function's static chain.
    return address_of(code.substr(0, call).ends_with(push_r10) ? call - push_r10.size() : call);
  }

  const size_t frame = code.rfind("\x55\x48\x89\xe5"); // push %rbp; mov %rsp, %rbp
  if (frame == std::string_view::npos) return std::nullopt;
  // After `push -8(%r10)` or `push -8(%r13)`, the word above the frame is only a copy.
  const std::string_view lead_in = code.substr(0, frame).substr(frame - std::min<size_t>(frame, 16));
  for (const std::string_view copy : {"\x41\xff\x72\xf8", "\x41\xff\x75\xf8"})
    if (lead_in.find(copy) != std::string_view::npos) return std::nullopt;
  return address_of(frame);
}

/// A load from 8(%rbp), or from the top of the stack, or from above all that `sub` has taken from %rsp.
bool Isa::may_fetch_return_address(Bytes function) const {
  uint32_t locals = 0;
  for (size_t at = 0; at + 4 <= function.size(); at++) {
    if ((function[at] & 0xfb) != 0x48) continue;
    const auto word = peek<uint32_t>(function, at);
    if (bits(word, 23, 0) == 0xec8348) locals = std::max<uint32_t>(locals, function[at + 3]);
    if (bits(word, 23, 0) == 0xec8148) locals = std::max(locals, peek<uint32_t>(function, at + 3));
    if ((word & 0xfffb) != 0x8b48) continue;
    const uint32_t operand = word >> 16 & 0xffc7; // Without the destination.
    if (operand == 0x0845 || operand == 0x2404) return true;
    if (operand == 0x2444 && peek<uint8_t>(function, at + 4) >= locals) return true;
    if (operand == 0x2484 && peek<uint32_t>(function, at + 4) >= locals) return true;
  }
  return false;
}

/// A load from 0(%rbp), or a copy of %rbp in a function that has made it a frame pointer.
bool Isa::may_follow_frames(Bytes function) const {
  bool has_frame = false;
  for (size_t at = 0; at + 4 <= function.size(); at++) {
    const auto word = peek<uint32_t>(function, at);
    const uint32_t start = bits(word, 23, 0);
    has_frame |= start == 0xe58948;
    const bool copies_it = (start & 0xf8fffe) == 0xe88948 && start != 0xec8948; // Other than to %rsp.
    const bool stores_it = start == 0x6d8948 || start == 0xad8948;              // In its own frame.
    if (has_frame && (copies_it || stores_it || (word & 0xffc7fffb) == 0x00458b48)) return true;
  }
  return false;
}

} // namespace tracer::arch::x86_64
