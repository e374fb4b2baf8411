// Finds futures and their states in machine code, so that recording them needs no debug information.
// docs/async.md says how. All addresses are link-time addresses.
#pragma once

#include "binary/elf_file.h"
#include "binary/futures.h"
#include "binary/values/value.h"

#include <map>

namespace tracer::arch {

class InstructionSet;
class ValueRules;

/// The functions that poll or drop futures, by address. It goes by symbols, and looks at the code only of
/// closures in a module that has futures.
std::map<uint64_t, binary::FutureRole> find_future_functions(const binary::ElfFile& file);

struct FutureAccess {
  values::Place address;               ///< The register that has the future's, at the first instruction.
  std::optional<int32_t> state_offset; ///< A coroutine with one place to go on from needs no state.
};

/// Reads the code of one ELF file, which must outlive it.
class FutureLocator {
public:
  /// Fails if the file is for an unsupported machine.
  explicit FutureLocator(const binary::ElfFile& file);
  ~FutureLocator();

  /// Nothing if the function doesn't begin as its role demands. `hook_site` is where its own call of a hook
  /// returns to, or zero.
  std::optional<FutureAccess> access_in(const binary::Function& function, binary::FutureRole role,
                                        uint64_t hook_site);

  /// For each state that a poll function sets: instructions that belong to that await, the surest first.
  std::map<uint8_t, std::vector<uint64_t>> awaits_in(const binary::Function& function, int32_t state_offset);

private:
  const binary::ElfFile& file_;
  std::unique_ptr<InstructionSet> isa_;
  std::unique_ptr<ValueRules> rules_;
};

} // namespace tracer::arch
