// Finds the ways into patched bytes. The scans report everything that looks like one, anywhere in the file,
// and only the few that matter are then checked by decoding.
#include "arch/common/jump_targets.h"

#include "arch/common/function_check.h"
#include "arch/common/function_list.h"

#include <algorithm>
#include <set>

namespace tracer::arch {
namespace {

class TargetSearch {
public:
  TargetSearch(std::span<EntryPatch> patches, std::span<const binary::Function> functions,
               const binary::ElfFile& file, InstructionSet& isa)
      : patches_(patches), functions_(functions), file_(file), isa_(isa) {}

  void note_branch(const Branch& branch) {
    EntryPatch* patch = branch.is_through_slot ? nullptr : patch_around(branch.target);
    if (patch == nullptr || (branch.target == patch->address && !patch->is_entry)) return;
    const bool is_own = patch->function.range().contains(branch.address);
    if (branch.target > patch->address) {
      if (is_real(branch)) patch->refusal = "a jump leads into its first instructions";
    } else if (!branch.is_call && is_own) {
      if (is_real(branch)) patch->refusal = "a loop leads back to its first instruction";
    } else if (!branch.is_call && patch->function.name.empty() && is_conditional(branch)) {
      patch->refusal = not_called; // the cold part of another function
    }
  }

  /// Tables of absolute addresses, and the relocations that make them.
  void scan_pointers() {
    const size_t size = isa_.convention().word_size;
    for (const binary::Segment& segment : file_.segments()) {
      const Bytes bytes = file_.bytes_at(segment.address, segment.file_size);
      for (size_t at = 0; at + size <= bytes.size(); at += size) {
        const uint64_t pointer = size == 4 ? peek<uint32_t>(bytes, at) : peek<uint64_t>(bytes, at);
        EntryPatch* patch = patch_around(pointer);
        if (patch != nullptr && pointer > patch->address && starts_instruction(*patch, pointer))
          patch->refusal = "a table may lead into its first instructions";
      }
    }
  }

  void note_table_entry(const Branch& branch) {
    EntryPatch* patch = patch_around(branch.target);
    if (patch == nullptr || !starts_instruction(*patch, branch.target)) return;
    if (branch.target > patch->address ||
        (patch->is_entry && patch->function.range().contains(branch.address)))
      patch->refusal = "a table may lead into its first instructions";
  }

private:
  EntryPatch* patch_around(uint64_t address) {
    if (address < patches_.front().address || address >= patches_.back().end) return nullptr;
    EntryPatch& patch = *std::prev(std::ranges::upper_bound(patches_, address, {}, &EntryPatch::address));
    const bool has_same_mode =
        address - isa_.without_mode(address) == (patch.function.is_thumb ? thumb_bit : 0);
    return address < patch.end && has_same_mode && patch.refusal.empty() ? &patch : nullptr;
  }

  static bool starts_instruction(const EntryPatch& patch, uint64_t address) {
    return address >= patch.moved.back().instruction.end() ||
           std::ranges::any_of(patch.moved,
                               [&](const auto& one) { return one.instruction.address == address; });
  }

  bool is_conditional(const Branch& branch) {
    const auto instruction = isa_.decode(file_.bytes_at(isa_.without_mode(branch.address)), branch.address);
    return instruction && instruction->is_conditional && is_real(branch);
  }

  /// In doubt, it is.
  bool is_real(const Branch& branch) {
    const uint64_t address = isa_.without_mode(branch.address);
    if (is_in_plt(file_, address)) return false;
    const auto after = std::ranges::upper_bound(functions_, address, {}, &binary::Function::address);
    if (after == functions_.begin()) return true;
    const binary::Function& source = *std::prev(after);
    const bool is_known = source.range().contains(address) && !source.name.empty();
    if ((branch.address != address) != source.is_thumb) return !is_known;
    if (source.is_thumb) return !is_known_otherwise(source, branch.address);

    // The scans go upwards, so the sweep seldom has to start again.
    if (swept_ < entry_of(source) || swept_ > branch.address) swept_ = entry_of(source);
    while (true) {
      const auto next = isa_.decode(file_.bytes_at(isa_.without_mode(swept_)), swept_);
      if (!next || steps_left_ == 0) return true;
      steps_left_--;
      if (next->end() > branch.address) return swept_ == branch.address || next->target == branch.target;
      swept_ = next->end();
    }
  }

  /// The data in Thumb code would put a sweep out of step. This follows the flow, and tells whether it shows
  /// `address` to be a literal or an instruction's second half.
  bool is_known_otherwise(const binary::Function& source, uint64_t address) {
    CodeReader code(file_, isa_);
    std::set<uint64_t> starts, others;
    for (std::vector<uint64_t> pending{entry_of(source)}; !pending.empty() && steps_left_ > 0;
         steps_left_--) {
      const uint64_t at = pending.back();
      pending.pop_back();
      const Instruction* next = source.range().contains(at) && !others.contains(at) ? code.at(at) : nullptr;
      if (next == nullptr || !starts.insert(at).second) continue;
      if (next->size == 4) others.insert(at + 2);
      if (next->operand && next->operations.back().kind == Operation::load)
        for (const uint64_t half : {1U, 3U}) others.insert(*next->operand + half);
      if (next->flow == Flow::jump && next->target) pending.push_back(*next->target);
      if (next->falls_through()) pending.push_back(next->end());
    }
    return others.contains(address) && !starts.contains(address);
  }

  std::span<EntryPatch> patches_;
  std::span<const binary::Function> functions_;
  const binary::ElfFile& file_;
  InstructionSet& isa_;
  uint64_t swept_ = 0;
  /// Keeps a file that is full of lookalikes from taking long.
  size_t steps_left_ = 4 * file_.image().size();
};

} // namespace

void refuse_jump_targets(std::span<EntryPatch> patches, std::span<const binary::Function> functions,
                         const binary::ElfFile& file, InstructionSet& isa, const Patcher& patcher) {
  if (patches.empty()) return;
  TargetSearch search(patches, functions, file, isa);
  scan_all_branches(file, isa, [&](const Branch& branch) { search.note_branch(branch); });
  patcher.scan_jump_tables(file, [&](const Branch& branch) { search.note_table_entry(branch); });
  search.scan_pointers();
}

void refuse_own_jump_targets(EntryPatch& patch, const binary::ElfFile& file, InstructionSet& isa) {
  const binary::Function& function = patch.function;
  TargetSearch search({&patch, 1}, {&function, 1}, file, isa);
  isa.scan_branches(file.bytes_at(function.address, function.size), function.address,
                    [&](const Branch& branch) { search.note_branch(branch); });
}

} // namespace tracer::arch
