#pragma once

#include "arch/host/assembler.h"
#include "arch/host/instruction_set.h"

namespace tracer::arch {

/// An instruction that calls an import, or that loads its address only to call it.
struct ImportUse {
  uint64_t address = 0;
  uint8_t size = 0;
  const binary::Import* import = nullptr;
  Register via = no_register; ///< Holds the import's address at the call. Each needs a thunk of its own.
};

using ImportFilter = std::function<bool(const binary::Import&)>;

/// The run-time addresses that code is written for.
struct Placement {
  uint64_t bias = 0;
  uint64_t area = 0; ///< Its first word holds `hook`.
  uint64_t hook = 0;
};

struct Thunk {
  uint64_t entry = 0;
  uint64_t site = 0; ///< Where the hook returns to.
};

/// Writes one machine's thunks, and the jumps to them.
class Patcher {
public:
  virtual ~Patcher() = default;

  /// For a file that `InstructionSet::of` accepts.
  static std::unique_ptr<Patcher> of(const binary::ElfFile& file);

  /// How far a jump goes, less a margin.
  virtual uint64_t reach() const = 0;
  /// At a thunk's call of the hook.
  virtual abi::Recipe recipe() const = 0;

  virtual std::vector<ImportUse> find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                                  const ImportFilter& is_wanted) const = 0;
  virtual Thunk write_import_thunk(Assembler& area, const Placement& placement,
                                   const ImportUse& use) const = 0;
  /// Writes what replaces the instruction `original` of an `ImportUse`.
  virtual void redirect(Assembler& code, Bytes original, uint64_t thunk) const = 0;
};

} // namespace tracer::arch
