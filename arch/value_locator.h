// Where a hook finds a call's arguments and result. docs/values.md says how, and what can't be found.
#pragma once

#include "arch/backend.h"
#include "binary/values/signature.h"
#include "binary/values/spec.h"
#include "binary/values/value.h"

#include <memory>

namespace tracer::arch {

class CodeReader;
class InstructionSet;
class ValueRules;
struct DescribedParameters;

/// Whether the machine has the register and the type that it names.
bool can_place(const values::Spec& spec, binary::Machine machine);

/// Reads the code of one ELF file, which must outlive it. All addresses are link-time addresses.
class ValueLocator {
public:
  /// Fails if the file is for an unsupported machine.
  explicit ValueLocator(const binary::ElfFile& file);
  ~ValueLocator();

  // These give places as they are at the function's first instruction, and for the result after its return.

  /// `function` has no size if its code isn't in this file. `hook_site` is where its own call of a hook
  /// returns to, or zero.
  values::CallValues place(const values::Signature& signature, const binary::Function& function,
                           uint64_t hook_site);
  /// Adds an argument, or sets the result.
  void place(const values::Spec& spec, values::CallValues& call) const;

  /// Follows the arguments through the prologue, to where they are when the hook is called.
  void move_to_hook(values::CallValues& call, const binary::Function& function, const HookSite& site);

private:
  uint32_t word_size() const;
  values::CallValues place_by_convention(const values::Signature& signature) const;
  DescribedParameters describe(CodeReader& code, const values::Signature& signature,
                               const binary::Function& function, uint64_t hook_site);
  /// Nothing if its place is uncertain.
  std::optional<values::Value> rust_result(const values::Signature& signature,
                                           const DescribedParameters& described) const;
  values::Value place_argument(const values::Spec& spec) const;

  const binary::ElfFile& file_;
  std::unique_ptr<InstructionSet> isa_;
  std::unique_ptr<ValueRules> rules_;
};

} // namespace tracer::arch
