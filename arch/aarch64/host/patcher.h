#pragma once

#include "arch/host/patcher.h"

namespace tracer::arch::aarch64 {

class Patcher final : public arch::Patcher {
public:
  uint64_t reach() const override;
  abi::Recipe recipe() const override;

  std::vector<ImportUse> find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                          const ImportFilter& is_wanted) const override;
  Thunk write_import_thunk(Assembler& area, const Placement& placement, const ImportUse& use) const override;
  void redirect(Assembler& code, Bytes original, uint64_t thunk) const override;
};

} // namespace tracer::arch::aarch64
