#include "arch/patch_plan.h"

#include "abi/area.h"
#include "arch/backend.h"
#include "arch/common/entry_patch.h"
#include "arch/common/function_check.h"
#include "arch/common/function_list.h"
#include "arch/common/jump_targets.h"
#include "arch/common/probe_windows.h"
#include "arch/common/special_functions.h"
#include "arch/common/stack_jumps.h"
#include "binary/go_code.h"
#include "utils/parallel.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace tracer::arch {
namespace {

/// The flags for an import's recipe, or nothing if its calls are left alone.
std::optional<uint32_t> flags_for(const binary::ElfFile& file, const binary::Import& import,
                                  const ImportFilter& is_shown,
                                  const PatchPlan::ReaderFlags& flags_for_reader) {
  if (import.is_data || import.has_own_convention) return std::nullopt;
  // A library may be bound past the runtime, by RTLD_DEEPBIND or in another namespace.
  const bool is_program = !file.interpreter().empty() && file.dynamic().soname.empty();
  const Special kind =
      is_program && is_checked_by_runtime(import.name) ? Special::no : special_kind(import.name);
  const uint32_t reader = kind == Special::no && flags_for_reader ? flags_for_reader(import) : 0;
  if (kind == Special::looks_at_caller || reader & abi::needs_real_caller)
    return abi::entry_only | abi::needs_real_caller | (is_shown(import) ? reader : abi::hidden);
  if ((kind != Special::no && kind != Special::returns_twice) || !is_shown(import)) return std::nullopt;
  return kind == Special::returns_twice ? abi::returns_twice : reader;
}

/// Plans those of `functions` that start at the `chosen` addresses.
std::vector<EntryPatch> plan_entries(const binary::ElfFile& file, const Patcher& patcher,
                                     std::span<const binary::Function> functions,
                                     std::span<const uint64_t> chosen,
                                     const std::optional<PlanCache::Verdicts>& earlier) {
  const size_t batch_size = earlier ? 2048 : 64;
  const size_t batch_count = (chosen.size() + batch_size - 1) / batch_size;
  std::vector<EntryPatch> entries(chosen.size());
  Progress progress(fmt::format("reading {}", file_name(file.path())), batch_count);
  work_in_parallel(batch_count, [&](JobNumbers& jobs) {
    const std::unique_ptr<InstructionSet> isa = InstructionSet::of(file);
    for (std::optional<size_t> batch; (batch = jobs.next()); progress.advance(1))
      for (size_t i = *batch * batch_size; i < std::min(chosen.size(), (*batch + 1) * batch_size); i++) {
        const auto next = std::ranges::upper_bound(functions, chosen[i], {}, &binary::Function::address);
        CodeReader code(file, *isa);
        entries[i] =
            plan_entry_patch(code, patcher, next[-1], next == functions.end() ? UINT64_MAX : next->address,
                             earlier ? &(*earlier)[i] : nullptr);
      }
  });
  return entries;
}

using Redirections = std::map<uint64_t, std::vector<uint8_t>>;
using ProbePlaces = std::map<uint64_t, uint64_t>;

} // namespace

struct PatchPlan::Contents {
  const binary::ElfFile& file;
  std::shared_ptr<InstructionSet> isa = InstructionSet::of(file);
  std::shared_ptr<const Patcher> patcher = Patcher::of(file);
  std::map<const binary::Import*, uint32_t> import_flags{};
  std::vector<ImportUse> import_uses{};
  std::vector<EntryPatch> entries{};
  std::vector<EntryPatch> windows{};         ///< For the probes that are in none of those.
  std::map<uint64_t, ProbeRequest> probes{}; ///< By their nops, with the Thumb bit.
  std::set<uint64_t> jumps{};                ///< Those of the probes that stand before a jump, and no nop.
  bool has_cyg_hooks = !file.is_static();    ///< There the two are one function.
  binary::AddressRange anchor{};
  uint64_t reach = UINT64_MAX;

  void keep_in_reach(uint64_t address) {
    if (anchor.size() == 0) anchor = {address, address};
    anchor = {std::min(anchor.begin, address), std::max(anchor.end, address + max_write_size)};
    reach = std::min(reach, patcher->reach(address));
  }

  void keep_data_in_reach(uint64_t address) {
    switch (file.machine()) {
    case binary::Machine::x86_64: return keep_in_reach(address);
    case binary::Machine::arm: // Their loads reach much further than their jumps.
    case binary::Machine::aarch64:
    case binary::Machine::other: return;
    }
  }

  void keep_in_reach(const EntryPatch& entry) {
    keep_in_reach(entry.address);
    for (const auto& [instruction, bytes] : entry.moved) {
      if (instruction.target) keep_in_reach(*instruction.target);
      if (instruction.operand) keep_data_in_reach(*instruction.operand);
    }
  }

  void add_write(Patches& patches, uint64_t address, uint64_t bias, std::vector<uint8_t> replacement) const {
    const Bytes original = file.bytes_at(address, replacement.size());
    patches.writes.push_back({address + bias, {original.begin(), original.end()}, std::move(replacement)});
  }

  void add_site(Patches& patches, ThunkSite site, uint32_t flags) const {
    site.recipe = patcher->recipe();
    site.recipe.flags = flags;
    patches.sites.push_back(site);
  }

  bool overlaps_an_entry(const ImportUse& use) const {
    if (patch_over(windows, use.address, use.address + use.size)) return true;
    const auto after = std::ranges::lower_bound(entries, use.address + use.size, {}, &EntryPatch::address);
    return after != entries.begin() && use.address < isa->without_mode(std::prev(after)->end);
  }

  /// Returns the redirected instructions that `emit_functions` has to move.
  Redirections emit_library_calls(Assembler& area, const Placement& placement, Patches& patches) const {
    Redirections moved;
    std::map<std::pair<const binary::Import*, Register>, uint64_t> thunks;
    for (const ImportUse& use : import_uses) {
      const auto [entry, is_new] = thunks.try_emplace({use.import, use.via});
      if (is_new) {
        area.unwind_as(std::nullopt);
        const Thunk thunk = patcher->write_import_thunk(area, placement, use);
        entry->second = thunk.entry;
        add_site(patches, {thunk.site, {}, use.import, {}}, import_flags.at(use.import));
      }
      Assembler code(use.address + placement.bias);
      patcher->redirect(code, file.bytes_at(use.address, use.size), entry->second);
      if (overlaps_an_entry(use))
        moved[use.address] = code.take();
      else
        add_write(patches, use.address, placement.bias, code.take());
    }
    return moved;
  }

  uint64_t emit_detour(Assembler& area, const Placement& placement, const EntryPatch& entry,
                       uint64_t original) const {
    const abi::Detour& planned = *entry.detour;
    const abi::Detour placed{planned.handler ? planned.handler : placement.detour_handler,
                             original,
                             planned.kind,
                             planned.read_register + placement.bias,
                             planned.unwinder_begin + placement.bias,
                             planned.unwinder_end + placement.bias};
    area.align(sizeof(uint64_t));
    area.put({reinterpret_cast<const uint8_t*>(&placed), sizeof placed});
    return patcher->write_detour_jump(area, placement, entry.address);
  }

  /// They come before all code, so that the unwind table needn't step over them. Returns where each is.
  ProbePlaces emit_probe_descriptions(Assembler& area, const Placement& placement, Patches& patches) const {
    ProbePlaces places;
    std::set<uint64_t> semaphores;
    for (const auto& [nop, probe] : probes) {
      Assembler trial(area.here());
      abi::Probe description{.is_jump = jumps.contains(nop), .label = probe.label};
      std::ranges::copy(patcher->write_probe_call(trial, placement, nop).saved, description.saved);
      for (const ProbeArgument& argument : probe.arguments) {
        abi::Operand& operand = description.operands[description.operand_count++] = argument.operand;
        if (argument.has_symbol) operand.offset += placement.bias;
      }
      area.align(alignof(abi::Probe));
      places[nop] = area.here();
      area.put({reinterpret_cast<const uint8_t*>(&description), sizeof description});

      const Bytes count = file.bytes_at(probe.semaphore, 2);
      const bool is_data =
          probe.semaphore && count.size() == 2 && code_around(file, probe.semaphore).size() == 0;
      if (is_data && semaphores.insert(probe.semaphore).second)
        add_write(patches, probe.semaphore, placement.bias, {static_cast<uint8_t>(count[0] | 1), count[1]});
    }
    return places;
  }

  void emit_moved(Assembler& area, const Placement& placement, std::span<const MovedInstruction> moved,
                  const ProbePlaces& places, Patches& patches) const {
    auto written = moved.begin();
    for (auto next = moved.begin(); next != moved.end() && !places.empty(); ++next) {
      const auto place = places.find(next->instruction.address);
      if (place == places.end()) continue;
      if (next != written) {
        std::vector<MovedInstruction> before(written, next + 1);
        before.back().instruction.is_nop = true;
        before.back().instruction.flow = Flow::trap; // So that no jump back follows.
        patcher->write_moved(area, placement, file, before);
      }
      const ProbeCall call = patcher->write_probe_call(area, placement, place->first);
      const abi::Location sp{call.stack_use, isa->convention().stack_pointer};
      patches.sites.push_back({call.site,
                               {sp, sp, abi::entry_only | abi::hidden},
                               nullptr,
                               {},
                               static_cast<uint32_t>(call.site - place->second)});
      written = next;
    }
    patcher->write_moved(area, placement, file, {written, moved.end()});
  }

  void emit_functions(Assembler& area, const Placement& placement, const Redirections& redirections,
                      const ProbePlaces& places, Patches& patches) const {
    for (const auto* list : {&entries, &windows})
      for (const EntryPatch& entry : *list) {
        std::vector<MovedInstruction> moved = entry.moved;
        for (MovedInstruction& one : moved)
          if (const auto found = redirections.find(one.instruction.address); found != redirections.end())
            one = {isa->decode(found->second, found->first).value(), found->second};

        uint64_t start = 0;
        if (entry.calls_hook) {
          const Thunk thunk = patcher->write_hook_call(area, placement, entry.address);
          add_site(patches, {thunk.site, {}, nullptr, entry.function}, entry.recipe_flags);
          start = thunk.entry;
        } else {
          area.align(4);
          area.unwind_as(entry.address + placement.bias);
          start = area.here() | (entry.function.is_thumb ? thumb_bit : 0);
        }
        emit_moved(area, placement, moved, places, patches);
        if (entry.detour) {
          patches.originals[entry.function.address] = start;
          start = emit_detour(area, placement, entry, start);
        }
        const uint64_t address = isa->without_mode(entry.address);
        Assembler code(address + placement.bias);
        patcher->write_jump(code, start);
        add_write(patches, address, placement.bias, code.take());
      }
  }
};

PatchPlan::PatchPlan(const binary::ElfFile& file) : contents_(new Contents{file}) {}
PatchPlan::PatchPlan(const PatchPlan& other) : contents_(new Contents(*other.contents_)) {}
PatchPlan::~PatchPlan() = default;

void PatchPlan::add_library_calls(const std::function<bool(const binary::Import&)>& is_shown,
                                  const ReaderFlags& flags_for_reader) {
  Contents& plan = *contents_;
  const binary::GoCode go(plan.file);
  for (const binary::Import& import : plan.file.imports())
    if (const auto flags = flags_for(plan.file, import, is_shown, flags_for_reader);
        flags && !go.is_target_of(import))
      plan.import_flags[&import] = *flags;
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
    plan.keep_in_reach(use.address);
    plan.keep_data_in_reach(use.import->slot);
  }
}

std::vector<Refusal> PatchPlan::add_functions(const std::function<bool(const binary::Function&)>& is_wanted,
                                              const PlanCache& cache) {
  Contents& plan = *contents_;
  const std::vector<binary::Function> functions = list_functions(plan.file, *plan.isa);
  auto sites = plan.file.is_instrumented() ? cache.scan(plan.file).sites : std::vector<HookSite>();
  if (!plan.has_cyg_hooks)
    std::erase_if(sites, [](const HookSite& site) { return site.hook == abi::Hook::cyg_profile; });
  std::vector<uint64_t> chosen;
  for (const binary::Function& function : functions)
    if (!function.is_fragment && !is_never_patched(function.name) && is_wanted(function) &&
        !has_site_in(function, sites))
      chosen.push_back(function.address);

  const std::string key = cache.key_of(plan.file, chosen);
  const std::optional<PlanCache::Verdicts> earlier = cache.find_verdicts(key, chosen.size());
  plan.entries = plan_entries(plan.file, *plan.patcher, functions, chosen, earlier);
  if (!earlier) {
    refuse_jump_targets(plan.entries, functions, plan.file, *plan.isa, *plan.patcher);
    PlanCache::Verdicts found;
    for (const EntryPatch& entry : plan.entries) found.push_back({entry.recipe_flags, entry.refusal});
    cache.keep_verdicts(key, found);
  }

  std::vector<Refusal> refusals;
  for (const EntryPatch& entry : plan.entries) {
    if (!entry.refusal.empty()) {
      const bool is_fragment = entry.function.name.empty() && entry.refusal == not_called;
      if (!is_fragment) refusals.push_back({entry.function, entry.refusal});
      continue;
    }
    plan.keep_in_reach(entry);
  }
  std::erase_if(plan.entries, [](const EntryPatch& entry) { return !entry.refusal.empty(); });
  if (!plan.entries.empty())
    watch_jumps(find_stack_jumps(
        plan.file, [&](const binary::Function& function) { return patches_function(function.address); }));
  return refusals;
}

void PatchPlan::add_sanitizer_entry() {
  Contents& plan = *contents_;
  if (!plan.file.exports_symbol(sanitizer_entry)) return;
  const auto function = plan.file.exported_function(sanitizer_entry);
  if (!function) return;
  CodeReader code(plan.file, *plan.isa);
  EntryPatch entry = plan_entry_patch(code, *plan.patcher, *function, function->range().end);
  refuse_jump_targets({&entry, 1}, {&*function, 1}, plan.file, *plan.isa, *plan.patcher);
  if (!entry.refusal.empty()) return;
  entry.recipe_flags = abi::entry_only | abi::hidden | abi::takes_return_address;
  plan.keep_in_reach(entry);
  plan.entries.insert(std::ranges::lower_bound(plan.entries, entry.address, {}, &EntryPatch::address), entry);
}

bool PatchPlan::add_detour(const WantedDetour& wanted) {
  Contents& plan = *contents_;
  auto place = std::ranges::lower_bound(plan.entries, wanted.function.address, {}, &EntryPatch::address);
  if (place == plan.entries.end() || place->function.address != wanted.function.address) {
    CodeReader code(plan.file, *plan.isa);
    const EntryPatch entry = plan_plain_jump(code, *plan.patcher, wanted.function);
    if (!entry.refusal.empty()) return false;
    plan.keep_in_reach(entry);
    place = plan.entries.insert(place, entry);
  }
  if (place->recipe_flags & (abi::signed_with_key_a | abi::signed_with_key_b)) return false;
  place->detour = wanted.detour;
  return true;
}

void PatchPlan::do_without_cyg_hooks() { contents_->has_cyg_hooks = false; }

void PatchPlan::watch_jumps(std::span<const uint64_t> jumps) {
  contents_->jumps.insert(jumps.begin(), jumps.end());
}

std::vector<size_t> PatchPlan::add_probes(std::span<const ProbeRequest> probes) {
  Contents& plan = *contents_;
  if (probes.empty() && plan.jumps.empty()) return {};
  std::set<uint64_t> nops = plan.jumps;
  for (const ProbeRequest& probe : probes)
    if (const auto nop = find_probe_nop(plan.file, probe.address)) nops.insert(*nop);
  plan.windows = plan_probe_windows(plan.file, *plan.isa, *plan.patcher,
                                    std::vector(nops.begin(), nops.end()), plan.entries);
  for (const EntryPatch& window : plan.windows) plan.keep_in_reach(window);

  const auto is_moved = [&](uint64_t nop) {
    return moves_probe(plan.windows, nop) || moves_probe(plan.entries, nop);
  };
  for (const uint64_t jump : plan.jumps)
    if (is_moved(jump)) plan.probes.try_emplace(jump);
  std::vector<size_t> refused;
  for (size_t i = 0; i < probes.size(); i++) {
    const std::optional<uint64_t> nop = find_probe_nop(plan.file, probes[i].address);
    if (nop && is_moved(*nop))
      plan.probes.try_emplace(*nop, probes[i]);
    else
      refused.push_back(i);
  }
  return refused;
}

std::vector<std::string_view> PatchPlan::missed_library_calls() const {
  auto missed = contents_->import_flags;
  for (const ImportUse& use : contents_->import_uses) missed.erase(use.import);
  std::vector<std::string_view> names;
  for (const auto& [import, flags] : missed)
    if (import->is_jump_slot && (flags & abi::hidden) == 0) names.push_back(import->name);
  return names;
}

size_t PatchPlan::function_count() const { return contents_->entries.size(); }

bool PatchPlan::patches_function(uint64_t address) const {
  return std::ranges::binary_search(contents_->entries, address, {},
                                    [](const EntryPatch& entry) { return entry.function.address; });
}

bool PatchPlan::empty() const {
  return contents_->import_uses.empty() && contents_->entries.empty() && contents_->windows.empty();
}
uint64_t PatchPlan::max_distance() const { return contents_->reach; }
binary::AddressRange PatchPlan::anchor() const { return contents_->anchor; }

std::vector<uint8_t> PatchPlan::sample_area() const {
  const uint64_t middle = anchor().begin + anchor().size() / 2;
  return emit(0, middle & ~uint64_t{15}, 0).area;
}

Patches PatchPlan::emit(uint64_t bias, uint64_t area_address, uint64_t hook_address,
                        uint64_t detour_handler) const {
  const Placement placement{bias, area_address, hook_address, detour_handler};
  Patches patches;
  Assembler area(area_address);
  area.put(std::array<uint8_t, sizeof(abi::AreaHeader)>());
  const ProbePlaces probes = contents_->emit_probe_descriptions(area, placement, patches);
  const Redirections moved = contents_->emit_library_calls(area, placement, patches);
  contents_->emit_functions(area, placement, moved, probes, patches);
  const binary::AddressRange table = contents_->patcher->write_unwind_table(area, placement, contents_->file);
  const abi::AreaHeader header{hook_address, static_cast<uint32_t>(table.begin - area_address),
                               static_cast<uint32_t>(table.size())};
  patches.area = area.take();
  std::memcpy(patches.area.data(), &header, sizeof header);
  std::ranges::sort(patches.writes, {}, &CodeWrite::address);
  return patches;
}

} // namespace tracer::arch
