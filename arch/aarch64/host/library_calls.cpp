// The PLT and code built with -fno-plt both load an import's address and branch to it. Only that branch
// changes, in one store, so the address that the program holds is always the real one:
//
//   before                  after          thunk
//   adrp x1, slot           (the same)     skip the hook unless x1 holds what the slot does
//   ldr x1, [x1, #slot]     (the same)     call the hook
//   blr x1, or br x1        bl or b thunk  mov x17, x1; br x17
//
// The test is for branches that other paths come to with other addresses. The PLT's, through x17, need none.
#include "arch/aarch64/host/encoding.h"
#include "arch/common/patchers.h"
#include "arch/common/register_uses.h"

#include <set>

namespace tracer::arch::aarch64 {
namespace {

void add_calls_from(CodeReader code, uint64_t adrp, const ImportFilter& is_wanted,
                    std::vector<ImportUse>& out) {
  const Instruction& page = *code.at(adrp);
  for (const RegisterUse& reader : find_uses(code, page, page.operations[0].subject).readers) {
    const Instruction& load = *reader.instruction;
    const auto word = peek<uint32_t>(code.file().bytes_at(load.address), 0);
    if ((word & 0xffc00000) != 0xf9400000) continue; // ldr x, [page, #offset]
    const binary::Import* import = code.file().import_at(*page.operand + 8 * uint64_t{bits(word, 21, 10)});
    if (import == nullptr || !is_wanted(*import)) continue;
    for (const RegisterUse& use : find_uses(code, load, load.operations.back().subject).readers)
      if (use.is_call() && use.holder < lr) out.push_back({use.instruction->address, 4, import, use.holder});
  }
}

} // namespace

uint64_t Patcher::reach(uint64_t /*address*/) const { return (uint64_t{1} << 27) - 4096; }
abi::Recipe Patcher::recipe() const { return {{8, sp}, {16, sp}, 0}; }

std::vector<ImportUse> Patcher::find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                                 const ImportFilter& is_wanted) const {
  std::set<uint64_t> pages;
  for (const binary::Import& import : file.imports())
    if (is_wanted(import)) pages.insert(import.slot & ~uint64_t{0xfff});

  std::vector<ImportUse> uses;
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes bytes = file.bytes_at(range.begin, range.size());
    for (size_t at = -range.begin % 4; at + 4 <= bytes.size(); at += 4) {
      const auto word = peek<uint32_t>(bytes, at);
      if (is_adrp(word) && pages.contains(computed_address(word, range.begin + at)))
        add_calls_from({file, isa}, range.begin + at, is_wanted, uses);
    }
  }
  return uses;
}

Thunk Patcher::write_import_thunk(Assembler& area, const Placement& placement, const ImportUse& use) const {
  const uint64_t literal = put_hook_literal(area, placement);
  const uint64_t entry = area.here();
  const uint32_t via = use.via;
  if (via != x17) {
    put_address(area, x17, use.import->slot + placement.bias);
    area.put32({0xf9400231, 0xeb00023f | via << 16, 0x540000a1}); // ldr x17, [x17]; cmp x17, via; b.ne .+20
  }
  const uint64_t site = put_hook_call(area, literal);
  // With BTI, a function may only be jumped to through x16 or x17.
  if (via != x17) area.put32({0xaa0003f1 | via << 16});
  area.put32({0xd61f0220});
  return {entry, site};
}

void Patcher::redirect(Assembler& code, Bytes original, uint64_t thunk) const {
  put_jump(code, thunk, bit(peek<uint32_t>(original, 0), 21));
}

} // namespace tracer::arch::aarch64
