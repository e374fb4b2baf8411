#include "arch/patch_plan.h"

#include "arch/host/patcher.h"
#include "arch/host/special_imports.h"

#include <algorithm>
#include <map>

namespace tracer::arch {
namespace {

/// The flags for an import's recipe, or nothing if its calls are left alone.
std::optional<uint32_t> flags_for(const binary::Import& import, const ImportFilter& is_shown) {
  if (import.is_data || import.has_own_convention) return std::nullopt;
  const Special kind = special_kind(import.name);
  if (kind == Special::looks_at_caller)
    return abi::entry_only | abi::needs_real_caller | (is_shown(import) ? 0U : abi::hidden);
  if ((kind != Special::no && kind != Special::returns_twice) || !is_shown(import)) return std::nullopt;
  return kind == Special::returns_twice ? abi::returns_twice : 0U;
}

} // namespace

struct PatchPlan::Contents {
  const binary::ElfFile& file;
  std::unique_ptr<InstructionSet> isa = InstructionSet::of(file);
  std::unique_ptr<Patcher> patcher = Patcher::of(file);
  std::map<const binary::Import*, uint32_t> import_flags{};
  std::vector<ImportUse> import_uses{};
  binary::AddressRange anchor{};

  void add_to_anchor(uint64_t address) {
    if (anchor.size() == 0) anchor = {address, address};
    anchor = {std::min(anchor.begin, address), std::max(anchor.end, address + max_write_size)};
  }

  void emit_library_calls(Assembler& area, const Placement& placement, Patches& patches) const {
    std::map<std::pair<const binary::Import*, Register>, uint64_t> thunks;
    for (const ImportUse& use : import_uses) {
      const auto [entry, is_new] = thunks.try_emplace({use.import, use.via});
      if (is_new) {
        const Thunk thunk = patcher->write_import_thunk(area, placement, use);
        entry->second = thunk.entry;
        patches.sites.push_back({thunk.site, patcher->recipe(), use.import, {}});
        patches.sites.back().recipe.flags = import_flags.at(use.import);
      }
      const Bytes original = file.bytes_at(use.address, use.size);
      Assembler code(use.address + placement.bias);
      patcher->redirect(code, original, entry->second);
      patches.writes.push_back(
          {use.address + placement.bias, {original.begin(), original.end()}, code.take()});
    }
  }
};

PatchPlan::PatchPlan(const binary::ElfFile& file) : contents_(new Contents{file}) {}
PatchPlan::PatchPlan(PatchPlan&&) noexcept = default;
PatchPlan::~PatchPlan() = default;

void PatchPlan::add_library_calls(const std::function<bool(const binary::Import&)>& is_shown) {
  Contents& plan = *contents_;
  for (const binary::Import& import : plan.file.imports())
    if (const auto flags = flags_for(import, is_shown)) plan.import_flags[&import] = *flags;
  if (plan.import_flags.empty()) return;

  auto uses = plan.patcher->find_import_uses(plan.file, *plan.isa, [&](const binary::Import& import) {
    return plan.import_flags.contains(&import);
  });
  std::ranges::stable_sort(uses, {}, &ImportUse::address);
  for (const ImportUse& use : uses) {
    if (!plan.import_uses.empty() &&
        use.address < plan.import_uses.back().address + plan.import_uses.back().size)
      continue;
    plan.import_uses.push_back(use);
    plan.add_to_anchor(use.address);
    // The other machines' data reaches much further than their jumps.
    if (plan.file.machine() == binary::Machine::x86_64) plan.add_to_anchor(use.import->slot);
  }
}

bool PatchPlan::empty() const { return contents_->import_uses.empty(); }
uint64_t PatchPlan::max_distance() const { return contents_->patcher->reach(); }
binary::AddressRange PatchPlan::anchor() const { return contents_->anchor; }

/// No thunk's size depends on where it is.
uint64_t PatchPlan::area_size() const {
  const uint64_t middle = anchor().begin + anchor().size() / 2;
  return emit(0, middle & ~uint64_t{15}, 0).area.size();
}

Patches PatchPlan::emit(uint64_t bias, uint64_t area_address, uint64_t hook_address) const {
  const Placement placement{bias, area_address, hook_address};
  Patches patches;
  Assembler area(area_address);
  area.put64(hook_address);
  contents_->emit_library_calls(area, placement, patches);
  patches.area = area.take();
  return patches;
}

} // namespace tracer::arch
