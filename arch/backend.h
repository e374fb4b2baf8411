// What the recorder asks about a module's machine code. docs/return-addresses.md explains the answers.
#pragma once

#include "abi/recipe.h"
#include "binary/elf_file.h"

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tracer::arch {

class InstructionSet;
struct Branch;

/// One call of a hook.
struct HookSite {
  uint64_t address = 0; ///< Where the hook returns to, without the Thumb bit.
  abi::Hook hook = abi::Hook::mcount;
  uint64_t function = 0;      ///< The function's start, or `address` if that is unknown.
  uint64_t function_size = 0; ///< Zero if unknown.
  /// For `Hook::cyg_profile`, always `entry_only` with the stack pointer as its `frame_top`.
  abi::Recipe recipe;
  /// Why the return address is left alone, as in "its prologue could not be decoded". Static text.
  std::string_view reason;
};

/// `sites` is sorted.
bool has_site_in(const binary::Function& function, std::span<const HookSite> sites);

/// Why the exits are unknown of a function whose recipe has `abi::needs_real_caller`.
std::string_view why_unhooked(uint32_t recipe_flags);

/// Reads the code of one ELF file, which must outlive it. All addresses are link-time addresses.
/// For one thread at a time.
class Backend {
public:
  /// Fails if the file is for an unsupported machine.
  explicit Backend(const binary::ElfFile& file);
  Backend(Backend&&) noexcept;
  ~Backend();

  /// The hook calls in `range` and in the functions that overlap it, sorted by address. It can miss a call
  /// through a register, and can list bytes that only look like a call.
  std::vector<HookSite> hook_sites(binary::AddressRange range);

  bool calls_hook(const binary::Function& function);
  /// For a function with no hook: the flags that a thunk in front of it needs if it reads return addresses.
  uint32_t flags_for_reader(const binary::Function& function);

  /// Always answers for a call that the runtime saw, however it was made. A Thumb bit is ignored.
  HookSite hook_site(uint64_t address, abi::Hook hook);

private:
  class KnownPrologues;

  std::optional<abi::Hook> hook_called_by(const Branch& call);
  HookSite analyse(uint64_t address, abi::Hook hook, const Branch* call);

  const binary::ElfFile& file_;
  std::unique_ptr<InstructionSet> isa_;
  std::unique_ptr<KnownPrologues> prologues_;
  std::unordered_map<uint64_t, std::optional<abi::Hook>> hooks_by_target_; ///< Only for stubs.
};

/// `Backend::hook_sites` for the whole file, on all cores.
std::vector<HookSite> all_hook_sites(const binary::ElfFile& file);

} // namespace tracer::arch
