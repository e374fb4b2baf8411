// Every way to an import goes through one of three instructions, in the PLT or elsewhere:
//
//   before                   after                 thunk
//   jmp *slot(%rip)          jmp thunk; int3       call *hook(%rip)
//   call *slot(%rip)         addr32 call thunk     jmp *slot(%rip)
//   mov slot(%rip), %reg     lea thunk(%rip), %reg
//
// Each keeps its length, so return addresses and unwind tables stay right.
#include "arch/common/patchers.h"
#include "arch/common/register_uses.h"
#include "arch/x86_64/host/encoding.h"
#include "arch/x86_64/host/isa.h"

#include <algorithm>
#include <array>
#include <bit>

namespace tracer::arch::x86_64 {
namespace {

bool is_only_called(CodeReader code, uint64_t load, Register holder) {
  const Instruction* definition = code.at(load);
  if (definition == nullptr) return false;
  const RegisterUses uses = find_uses(code, *definition, holder);
  return !uses.may_escape && !uses.readers.empty() &&
         std::ranges::all_of(uses.readers, &RegisterUse::is_call);
}

/// Skips ahead from `at` to where a `jmp`, `call` or `mov` relative to %rip may start.
size_t find_candidate(Bytes code, size_t at) {
  using Block = uint8_t __attribute__((vector_size(16)));
  for (; at + sizeof(Block) < code.size(); at += sizeof(Block)) {
    const auto opcodes = peek<Block>(code, at);
    const auto operands = peek<Block>(code, at + 1);
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(((opcodes == 0xff) | (opcodes == 0x8b)) &
                                                               ((operands & 0xc7) == 5));
    if (halves[0] != 0) return at + std::countr_zero(halves[0]) / 8;
    if (halves[1] != 0) return at + 8 + std::countr_zero(halves[1]) / 8;
  }
  return at;
}

} // namespace

uint64_t Patcher::reach(uint64_t /*address*/) const { return (uint64_t{1} << 31) - 4096; }
abi::Recipe Patcher::recipe() const { return {{0, rsp}, {8, rsp}, 0}; }

/// Nothing is decoded: bytes that aren't such an instruction don't lead to the very start of a slot.
std::vector<ImportUse> Patcher::find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                                 const ImportFilter& is_wanted) const {
  std::vector<ImportUse> uses;
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes code = file.bytes_at(range.begin, range.size());
    for (size_t at = 0; (at = find_candidate(code, at)) + 6 <= code.size(); at++) {
      const uint8_t operands = code[at + 1];
      const bool is_branch = code[at] == 0xff && (operands == 0x15 || operands == 0x25);
      const bool is_load =
          code[at] == 0x8b && (operands & 0xc7) == 5 && at > 0 && (code[at - 1] & 0xfb) == 0x48;
      if (!is_branch && !is_load) continue;
      const binary::Import* import = file.import_at(relative_target(code, range.begin, at + 2));
      if (import == nullptr || !is_wanted(*import)) continue;
      if (is_branch) {
        uses.push_back({range.begin + at, 6, import});
        continue;
      }
      const Register holder = by_encoding[bits(code[at - 1], 2, 2) << 3 | bits(operands, 5, 3)];
      // A PLT with retpolines loads the slot, and goes there by a return.
      if (import->is_jump_slot || is_only_called({file, isa}, range.begin + at - 1, holder))
        uses.push_back({range.begin + at - 1, 7, import, holder});
    }
  }
  return uses;
}

Thunk Patcher::write_import_thunk(Assembler& area, const Placement& placement, const ImportUse& use) const {
  const uint64_t slot = use.import->slot + placement.bias;
  area.align(16, int3);
  const uint64_t entry = area.here();
  if (use.via != no_register) area.put32({endbr64});
  if (bit(argument_registers, use.via)) {
    // The function may be its own argument, so the register gets the real address back: mov slot(%rip), %reg
    const auto number = static_cast<uint64_t>(std::ranges::find(by_encoding, use.via) - by_encoding);
    put_relative(area, {0x48 | (number >> 3) << 2, 0x8b, 0x05 | (number & 7) << 3}, slot);
  }
  const uint64_t site = put_hook_call(area, placement);
  put_relative(area, {0xff, 0x25}, slot);
  return {entry, site};
}

void Patcher::redirect(Assembler& code, Bytes original, uint64_t thunk) const {
  if (original[0] != 0xff) return put_relative(code, {original[0], 0x8d, original[2]}, thunk);
  if (original[1] == 0x15) return put_relative(code, {0x67, 0xe8}, thunk);
  put_relative(code, {0xe9}, thunk);
  code.put8({int3});
}

} // namespace tracer::arch::x86_64
