#pragma once

#include "arch/common/code_reader.h"

namespace tracer::arch {

constexpr std::string_view not_decodable = "it has an instruction that can't be decoded";
constexpr std::string_view reads_own_return = "it reads its own return address";
constexpr std::string_view own_convention = "it has a calling convention of its own";
constexpr std::string_view not_called = "it is not entered by a call";

/// ThreadSanitizer's code passes each function's return address to this, which `PatchPlan` has get the real
/// one.
constexpr std::string_view sanitizer_entry = "__tsan_func_entry";

/// What a function does with return addresses.
struct ReturnAddressUse {
  /// Why it might not survive a hook before its first instruction. Or empty.
  std::string_view objection;
  /// It does more with its own than to return, and to pass it to a hook that knows of stubs.
  bool reads_own = false;
  bool reports_exit = false; ///< By the hooks of -finstrument-functions.
  /// The highest address of an instruction that loads its own from the stack, other than to return. Or zero.
  uint64_t last_slot_load = 0;
  /// For a recipe: see `abi::callers_read`.
  uint32_t flags_for_callers = 0;

  /// For a hook before its first instruction.
  uint32_t recipe_flags() const {
    return flags_for_callers | (reads_own ? abi::entry_only | abi::needs_real_caller : 0);
  }
};

ReturnAddressUse find_return_address_use(CodeReader& code, const binary::Function& function);

} // namespace tracer::arch
