// Compilers for ARM call every import through the PLT, even with -fno-plt. An entry's last instruction
// becomes a jump, in one store:
//
//   before                    after           thunk
//   add ip, pc, #...          (the same)      push {ip, lr}; ldr ip, hook; blx ip; pop {ip, lr}
//   add ip, ip, #...          (the same)      ldr ip, =slot
//   ldr pc, [ip, #...]!       b thunk         ldr pc, [ip]
//
// The dynamic linker finds the slot's address in ip, as before.
#include "arch/arm/host/encoding.h"
#include "arch/arm/host/isa.h"
#include "arch/common/linker_stubs.h"
#include "arch/common/patchers.h"

namespace tracer::arch::arm {

uint64_t Patcher::reach(uint64_t address) const {
  return (uint64_t{1} << (is_thumb(address) ? 24 : 25)) - 4096;
}
abi::Recipe Patcher::recipe() const { return {{4, sp}, {8, sp}, 0}; }

std::vector<ImportUse> Patcher::find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                                 const ImportFilter& is_wanted) const {
  std::vector<ImportUse> uses;
  for (const binary::AddressRange range : code_ranges(file)) {
    const Bytes bytes = file.bytes_at(range.begin, range.size());
    for (size_t at = -range.begin % 4; at + 4 <= bytes.size(); at += 4) {
      if ((peek<uint32_t>(bytes, at) & 0xffdff000) != 0xe59cf000) continue; // ldr pc, [ip, #...]
      const uint64_t address = range.begin + at;
      CodeReader code(file, isa);
      const binary::Import* import = import_behind_stub(code, address - 8);
      if (import == nullptr) import = import_behind_stub(code, address - 12); // --long-plt
      if (import != nullptr && is_wanted(*import)) uses.push_back({address, 4, import});
    }
  }
  return uses;
}

Thunk Patcher::write_import_thunk(Assembler& area, const Placement& placement, const ImportUse& use) const {
  const Thunk thunk = put_hook_call(area, placement, 0);
  area.put32({0xe59fc000, 0xe59cf000, use.import->slot + placement.bias});
  return thunk;
}

void Patcher::redirect(Assembler& code, Bytes /*original*/, uint64_t thunk) const { put_jump(code, thunk); }

} // namespace tracer::arch::arm
