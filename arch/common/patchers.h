// Each machine's `Patcher`. They have no state, so their declarations are the same. The members are defined
// in arch/ISA/host/.
#pragma once

#include "arch/common/patcher.h"

#define TRACER_DECLARE_PATCHER                                                                               \
  class Patcher final : public arch::Patcher {                                                               \
  public:                                                                                                    \
    uint64_t reach(uint64_t address) const override;                                                         \
    abi::Recipe recipe() const override;                                                                     \
    std::vector<ImportUse> find_import_uses(const binary::ElfFile& file, InstructionSet& isa,                \
                                            const ImportFilter& is_wanted) const override;                   \
    Thunk write_import_thunk(Assembler& area, const Placement& placement,                                    \
                             const ImportUse& use) const override;                                           \
    void redirect(Assembler& code, Bytes original, uint64_t thunk) const override;                           \
    size_t jump_size() const override;                                                                       \
    void write_jump(Assembler& code, uint64_t target) const override;                                        \
    Landing landing(Bytes function) const override;                                                          \
    void scan_jump_tables(const binary::ElfFile& file, const BranchVisitor& visit) const override;           \
    Thunk write_hook_call(Assembler& area, const Placement& placement, uint64_t address) const override;     \
    uint64_t write_detour_jump(Assembler& area, const Placement& placement,                                  \
                               uint64_t address) const override;                                             \
    ProbeCall write_probe_call(Assembler& area, const Placement& placement,                                  \
                               uint64_t address) const override;                                             \
    bool write_moved(Assembler& area, const Placement& placement, const binary::ElfFile& file,               \
                     std::span<const MovedInstruction> moved) const override;                                \
    binary::AddressRange write_unwind_table(Assembler& area, const Placement& placement,                     \
                                            const binary::ElfFile& file) const override;                     \
  }

namespace tracer::arch::x86_64 {
TRACER_DECLARE_PATCHER;
}

namespace tracer::arch::arm {
TRACER_DECLARE_PATCHER;
}

namespace tracer::arch::aarch64 {
TRACER_DECLARE_PATCHER;
}

#undef TRACER_DECLARE_PATCHER
