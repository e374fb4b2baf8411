#include "arch/common/entry_patch.h"

#include "arch/common/function_check.h"
#include "arch/common/jump_targets.h"
#include "arch/common/special_functions.h"

#include <algorithm>

namespace tracer::arch {
namespace {

constexpr std::string_view too_small = "it is too small for a jump";

std::string_view choose_moved(CodeReader& code, uint64_t jump_end, uint64_t limit, EntryPatch& patch) {
  bool is_running = true;
  for (size_t guarded = 0; patch.end < jump_end || guarded > 0;) {
    const Instruction* next = code.at(patch.end);
    if (next == nullptr) return is_running ? not_decodable : too_small;
    const uint64_t end = code.isa().without_mode(next->end());
    if (end > (is_running ? patch.function.range().end : limit)) return too_small;
    if (!is_running && !next->is_nop && next->flow != Flow::trap)
      return end > patch.function.range().end ? too_small
                                              : "another path starts within its first instructions";
    if (next->flow == Flow::call && next->end() < jump_end)
      return "a call returns into its first instructions";

    if (is_running) patch.moved.push_back({*next, code.file().bytes_at(end - next->size, next->size)});
    is_running = is_running && next->falls_through();
    guarded = guarded > 0 ? guarded - 1 : next->guarded_count;
    patch.end = next->end();
  }
  return {};
}

bool can_move(const EntryPatch& patch, const Patcher& patcher, const binary::ElfFile& file) try {
  Assembler trial(patch.function.address & ~uint64_t{15});
  return patcher.write_moved(trial, {}, file, patch.moved);
} catch (const Error&) { // A target is at the very limit of a jump's reach.
  return false;
}

std::string_view refusal_of(CodeReader& code, const Patcher& patcher, uint64_t limit, EntryPatch& patch) {
  const binary::ElfFile& file = code.file();
  const binary::Function& function = patch.function;
  const Special kind = special_kind(function.name);
  if (kind == Special::own_convention || code.isa().has_own_convention(function.address))
    return own_convention;
  if (kind == Special::unwinder) return "it is part of an unwinder";
  if (kind == Special::returns_twice) return "it returns twice";
  if (kind == Special::looks_at_caller) return "it looks at its caller";
  const bool is_program_start = entry_of(function) == file.entry_point() && !file.interpreter().empty();
  if (is_program_start || file.has_frame_at(function.address)) return not_called;

  if (const auto refusal = plan_move(code, patcher, limit, patch); !refusal.empty()) return refusal;
  const ReturnAddressUse use = find_return_address_use(code, function);
  patch.recipe_flags |= use.recipe_flags();
  // Padding that the compiler left for a patch needs no further checks.
  const bool has_room =
      std::ranges::all_of(patch.moved, [](const auto& one) { return one.instruction.is_nop; });
  return has_room && use.objection == not_decodable ? std::string_view() : use.objection;
}

} // namespace

std::string_view plan_move(CodeReader& code, const Patcher& patcher, uint64_t limit, EntryPatch& patch,
                           uint64_t least_end) {
  if (const auto refusal =
          choose_moved(code, std::max(least_end, patch.address + patcher.jump_size()), limit, patch);
      !refusal.empty())
    return refusal;
  return can_move(patch, patcher, code.file()) ? "" : "one of its first instructions can't be moved";
}

EntryPatch plan_entry_patch(CodeReader& code, const Patcher& patcher, const binary::Function& function,
                            uint64_t limit, const Verdict* earlier) {
  const Landing landing = patcher.landing(code.file().bytes_at(function.address, function.size));
  const uint64_t address = entry_of(function) + landing.size;
  EntryPatch patch{function, address, address, landing.recipe_flags, {}, {}};
  if (earlier) {
    patch.recipe_flags = earlier->recipe_flags;
    patch.refusal = earlier->refusal.empty() ? plan_move(code, patcher, limit, patch) : earlier->refusal;
  } else {
    patch.refusal = refusal_of(code, patcher, limit, patch);
  }
  return patch;
}

EntryPatch plan_plain_jump(CodeReader& code, const Patcher& patcher, const binary::Function& function) {
  constexpr uint64_t most_padding = 15;
  // It leaves no landing in place, since that may sign the return address.
  EntryPatch patch{function, entry_of(function), entry_of(function), 0, {}, {}, false};
  patch.refusal = plan_move(code, patcher, (function.range().end + most_padding) & ~most_padding, patch);
  if (patch.refusal.empty()) refuse_own_jump_targets(patch, code.file(), code.isa());
  return patch;
}

} // namespace tracer::arch
