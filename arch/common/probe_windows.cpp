#include "arch/common/probe_windows.h"

#include "arch/common/function_list.h"
#include "arch/common/jump_targets.h"

#include <algorithm>

namespace tracer::arch {
namespace {

/// The instructions that fall through to `nop`, the nearest first. Padding may
/// lead to a landing pad, which no scan finds.
std::vector<uint64_t> straight_run_before(CodeReader code, const Patcher& patcher,
                                          const binary::Function& function, uint64_t nop) {
  std::vector<uint64_t> run;
  size_t guarded = 0; // By Thumb's IT.
  for (uint64_t at = entry_of(function); at != nop;) {
    const Instruction* next = at < nop ? code.at(at) : nullptr;
    if (next == nullptr) return {};
    // Thumb code has data between its instructions, which would put this out of step.
    const bool has_table = next->flow == Flow::jump && !next->target;
    const bool has_literal = next->operand && *next->operand >= function.address && *next->operand < nop;
    if (function.is_thumb && (has_table || has_literal)) return {};
    const bool is_branch = next->flow == Flow::jump && next->is_conditional && next->target;
    const bool can_precede = (next->flow == Flow::next || is_branch) && !next->is_nop && guarded == 0 &&
                             next->guarded_count == 0 &&
                             patcher.landing(code.file().bytes_at(at, 4)).size == 0;
    can_precede ? run.push_back(at) : run.clear();
    guarded = guarded > 0 ? guarded - 1 : next->guarded_count;
    at = next->end();
  }
  std::ranges::reverse(run);
  return run;
}

/// The ways to patch one probe, the best last.
std::vector<EntryPatch> windows_around(CodeReader code, const Patcher& patcher,
                                       std::span<const binary::Function> functions, uint64_t nop) {
  const uint64_t address = code.isa().without_mode(nop);
  const Instruction* instruction = code.at(nop);
  if (instruction == nullptr) return {};
  const MovedInstruction moved{*instruction, code.file().bytes_at(address, instruction->size)};
  if (instruction->size >= patcher.jump_size())
    return {EntryPatch{{}, nop, instruction->end(), 0, {moved}, {}, false, {}, false}};

  const auto next = std::ranges::upper_bound(functions, address, {}, &binary::Function::address);
  if (next == functions.begin() || !next[-1].range().contains(address)) return {};
  binary::Function function = next[-1];
  function.is_thumb = nop != address;
  std::vector<uint64_t> starts{nop};
  for (const uint64_t start : straight_run_before({code.file(), code.isa()}, patcher, function, nop))
    if (nop - starts.back() < patcher.jump_size()) starts.push_back(start);

  std::vector<EntryPatch> windows;
  for (const uint64_t start : starts) {
    EntryPatch window{function, start, start, 0, {}, {}, false, {}, false};
    const uint64_t limit = next == functions.end() ? UINT64_MAX : next->address;
    if (plan_move(code, patcher, limit, window, instruction->end()).empty())
      windows.insert(windows.begin(), std::move(window));
  }
  return windows;
}

void insert_window(std::vector<EntryPatch>& sorted, EntryPatch window) {
  const auto place = std::ranges::upper_bound(sorted, window.address, {}, &EntryPatch::address);
  sorted.insert(place, std::move(window));
}

} // namespace

bool moves_probe(std::span<const EntryPatch> patches, uint64_t nop) {
  const EntryPatch* patch = patch_over(patches, nop, nop + 1);
  return patch &&
         std::ranges::any_of(patch->moved, [&](const auto& one) { return one.instruction.address == nop; });
}

std::optional<uint64_t> find_probe_nop(const binary::ElfFile& file, uint64_t address) {
  const auto word = peek<uint32_t>(file.bytes_at(address, 4), 0);
  if (code_around(file, address).size() == 0) return std::nullopt;
  switch (file.machine()) {
  case binary::Machine::x86_64:
    if (peek<uint8_t>(file.bytes_at(address, 1), 0) == 0x90 || (word & 0xffff) == 0x1f0f) return address;
    break;
  case binary::Machine::arm: // Each mode has a `nop`, and an older move to stand for one.
    if (address % 2 == 0 && ((word & 0xffff) == 0xbf00 || (word & 0xffff) == 0x46c0))
      return address | thumb_bit;
    if (address % 4 == 0 && (word == 0xe320f000 || word == 0xe1a00000)) return address;
    break;
  case binary::Machine::aarch64:
    if (address % 4 == 0 && word == 0xd503201f) return address;
    break;
  case binary::Machine::other: break;
  }
  return std::nullopt;
}

/// The Thumb bit of a patch's own addresses changes nothing, if `begin` and `end` have it too.
const EntryPatch* patch_over(std::span<const EntryPatch> patches, uint64_t begin, uint64_t end) {
  const auto after = std::ranges::lower_bound(patches, end, {}, &EntryPatch::address);
  return after != patches.begin() && begin < after[-1].end ? &after[-1] : nullptr;
}

std::vector<EntryPatch> plan_probe_windows(const binary::ElfFile& file, InstructionSet& isa,
                                           const Patcher& patcher, std::span<const uint64_t> nops,
                                           std::span<const EntryPatch> entries) {
  const std::vector<binary::Function> functions = list_functions(file, isa);
  std::vector<std::vector<EntryPatch>> choices;
  choices.reserve(nops.size());
  for (const uint64_t nop : nops) choices.push_back(windows_around({file, isa}, patcher, functions, nop));

  // Each round scans the file once, for the best window that each probe has left.
  for (std::vector<EntryPatch> chosen;;) {
    const auto is_taken = [&](const EntryPatch& window) {
      return patch_over(entries, window.address, window.end) ||
             patch_over(chosen, window.address, window.end);
    };
    std::vector<EntryPatch> round;
    for (std::vector<EntryPatch>& left : choices) {
      std::erase_if(left, is_taken);
      if (left.empty() || patch_over(round, left.back().address, left.back().end)) continue;
      insert_window(round, std::move(left.back()));
      left.pop_back();
    }
    if (round.empty()) return chosen;
    if (std::ranges::any_of(round, [](const EntryPatch& window) { return window.function.size > 0; }))
      refuse_jump_targets(round, functions, file, isa, patcher);
    for (EntryPatch& window : round)
      if (window.refusal.empty()) insert_window(chosen, std::move(window));
  }
}

} // namespace tracer::arch
