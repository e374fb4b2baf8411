#pragma once

#include "arch/common/code_reader.h"
#include "arch/common/patcher.h"
#include "arch/common/verdict.h"

namespace tracer::arch {

/// The jump to a thunk, at the start of a function.
struct EntryPatch {
  binary::Function function;
  uint64_t address = 0; ///< With the Thumb bit.
  uint64_t end = 0;     ///< Of the instructions and padding that the jump makes useless.
  uint32_t recipe_flags = 0;
  std::vector<MovedInstruction> moved;
  std::string_view refusal; ///< Empty if it can be made.
  bool calls_hook = true;
  std::optional<abi::Detour> detour =
      {};               ///< It comes before the hook. Its addresses are link-time addresses.
  bool is_entry = true; ///< Otherwise it is in the middle of the function: see probe_windows.h.
};

/// Fills in what moves, from `patch.address` to `least_end` or beyond. Returns the refusal, if there is one.
std::string_view plan_move(CodeReader& code, const Patcher& patcher, uint64_t limit, EntryPatch& patch,
                           uint64_t least_end = 0);

/// Looks at the function alone. `limit` is where the next one starts. With the `earlier` verdict on the same
/// code, it looks only at the instructions that move.
EntryPatch plan_entry_patch(CodeReader& code, const Patcher& patcher, const binary::Function& function,
                            uint64_t limit, const Verdict* earlier = nullptr);

/// For a detour alone. That is for a function whose code is known to be ordinary, so little is checked.
EntryPatch plan_plain_jump(CodeReader& code, const Patcher& patcher, const binary::Function& function);

} // namespace tracer::arch
