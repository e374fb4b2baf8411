#pragma once

#include "abi/detour.h"
#include "abi/readings.h"
#include "arch/common/assembler.h"
#include "arch/common/instruction_set.h"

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
  uint64_t area = 0; ///< It starts with an `abi::AreaHeader`.
  uint64_t hook = 0;
  uint64_t detour_handler = 0;
};

struct Thunk {
  uint64_t entry = 0;
  uint64_t site = 0; ///< Where the hook returns to.
};

struct ProbeCall {
  uint64_t site = 0;
  int32_t stack_use = 0; ///< How far the hook's sp is below the probe's.
  /// As in `abi::Probe`.
  std::array<uint8_t, 2> saved{abi::Operand::no_register, abi::Operand::no_register};
};

/// An instruction that a thunk runs in place of the function. Its addresses are link-time addresses.
struct MovedInstruction {
  Instruction instruction;
  Bytes bytes;
};

/// The instruction that has to stay first in a function, for indirect calls to land on.
struct Landing {
  uint8_t size = 0;
  uint32_t recipe_flags = 0;
};

/// Writes one machine's thunks, and the jumps to them.
class Patcher {
public:
  virtual ~Patcher() = default;

  /// For a file that `InstructionSet::of` accepts.
  static std::unique_ptr<Patcher> of(const binary::ElfFile& file);

  /// How far a jump from `address` goes, less a margin.
  virtual uint64_t reach(uint64_t address) const = 0;
  /// At a thunk's call of the hook.
  virtual abi::Recipe recipe() const = 0;

  virtual std::vector<ImportUse> find_import_uses(const binary::ElfFile& file, InstructionSet& isa,
                                                  const ImportFilter& is_wanted) const = 0;
  virtual Thunk write_import_thunk(Assembler& area, const Placement& placement,
                                   const ImportUse& use) const = 0;
  /// Writes what replaces the instruction `original` of an `ImportUse`.
  virtual void redirect(Assembler& code, Bytes original, uint64_t thunk) const = 0;

  virtual size_t jump_size() const = 0;
  virtual void write_jump(Assembler& code, uint64_t target) const = 0;
  virtual Landing landing(Bytes function) const = 0;
  /// Reports the jumps that tables and computed addresses allow, as coming from where the address is taken.
  virtual void scan_jump_tables(const binary::ElfFile& file, const BranchVisitor& visit) const = 0;
  /// Starts the thunk for the code at `address`.
  virtual Thunk write_hook_call(Assembler& area, const Placement& placement, uint64_t address) const = 0;
  /// Starts that of a detour instead, whose `abi::Detour` ends here. Returns its entry.
  virtual uint64_t write_detour_jump(Assembler& area, const Placement& placement, uint64_t address) const = 0;
  /// Writes a call of the hook for the middle of a function, which changes nothing that the code there can
  /// see.
  virtual ProbeCall write_probe_call(Assembler& area, const Placement& placement, uint64_t address) const = 0;
  /// Writes code that does what the instructions did, also where they go on. False if one can't be moved.
  virtual bool write_moved(Assembler& area, const Placement& placement, const binary::ElfFile& file,
                           std::span<const MovedInstruction> moved) const = 0;

  /// Describes all the code in `area`. Returns the part that `abi::AreaHeader` names.
  virtual binary::AddressRange write_unwind_table(Assembler& area, const Placement& placement,
                                                  const binary::ElfFile& file) const = 0;
};

} // namespace tracer::arch
