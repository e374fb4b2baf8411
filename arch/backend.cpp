#include "arch/backend.h"

#include "arch/common/explorer.h"
#include "arch/common/function_check.h"
#include "arch/common/linker_stubs.h"
#include "binary/hooks.h"
#include "utils/parallel.h"
#include "utils/progress.h"
#include "utils/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace tracer::arch {
namespace {

/// A prologue that spills every argument and probes the stack has a few hundred instructions.
constexpr size_t max_prologue_steps = 4096;
constexpr uint64_t max_prologue_size = 1024;

constexpr std::string_view unknown_start = "its start is unknown, as the file is stripped";
constexpr std::string_view undecodable = "its prologue could not be decoded";
constexpr std::string_view not_in_prologue = "the hook is not called from its prologue";
constexpr std::string_view off_stack = "its return address is not kept on the stack";
constexpr std::string_view unknown_slot = "its return address could not be followed through the prologue";
constexpr std::string_view unknown_frame = "no register leads to its frame when the hook is called";

std::optional<abi::Hook> hook_of(const binary::Import* import) {
  return import == nullptr ? std::nullopt : binary::hook_named(import->name);
}

/// Runs a function up to its call of the hook.
class Prologue {
public:
  Prologue(CodeReader& code, HookSite& site) : code_(code), site_(site) {}

  /// Fills in the site's recipe, or its reason. `start` may be a guess: then the way must be free of calls,
  /// since one that never returns could lead into the next function.
  void read(uint64_t start, uint64_t end, bool is_certain) {
    at_hook_.reset();
    is_self_contained_ = true;
    Explorer explorer(code_, {start, end}, max_prologue_steps);
    explorer.add_path(start, MachineState(code_));
    const bool is_whole = explorer.run([&](const Instruction& next, const auto& before, const auto& after) {
      if (next.flow != Flow::call || code_.isa().without_mode(next.end()) != site_.address) {
        is_self_contained_ &= next.flow == Flow::next && !next.operand &&
                              std::ranges::count(next.operations, Operation::load, &Operation::kind) == 0;
        return next.flow != Flow::call || (is_certain && !hook_of(import_reached(code_, next, after)));
      }
      if (!at_hook_) at_hook_ = before;
      at_hook_->merge(before);
      const binary::Import* hook = import_reached(code_, next, after);
      is_bound_lazily_ = hook != nullptr && hook->is_jump_slot && !code_.file().dynamic().binds_now;
      return false;
    });
    site_.reason = !is_whole ? undecodable : !at_hook_ ? not_in_prologue : write_recipe(*at_hook_, start);
  }

  /// Whether the same bytes would give the same recipe anywhere, before a call of the same hook.
  bool is_self_contained() const { return is_self_contained_ && site_.reason.empty(); }

private:
  std::string_view write_recipe(const MachineState& state, uint64_t start) {
    if ((state.misuse() & MachineState::kept_off_stack) != 0) return off_stack;
    if ((state.misuse() & MachineState::replaced) != 0 || state.return_slot().kind == Value::unknown)
      return unknown_slot;

    const Convention& convention = code_.convention();
    for (const Register base : convention.frame_bases) {
      const bool is_clobbered = is_bound_lazily_ && bit(convention.binding_clobbered, base);
      const uint32_t spill =
          is_clobbered ? code_.isa().spill_depth(code_.file().bytes_at(start, site_.address - start), base)
                       : 0;
      if (is_clobbered && spill == 0) continue;
      if (!state[base].is_relative_to(convention.stack_pointer)) continue;
      const auto slot = static_cast<int64_t>(state.return_slot().offset - state[base].offset);
      const auto top = static_cast<int64_t>(convention.pushed_by_call() - state[base].offset);
      if (!std::in_range<int32_t>(slot) || !std::in_range<int32_t>(top) || slot >= top) continue;
      const uint32_t preserves =
          state.saved() & convention.return_clobbered ? uint32_t{abi::preserves_scratch_registers} : 0;
      site_.recipe = {{static_cast<int32_t>(slot), base},
                      {static_cast<int32_t>(top), base},
                      state.return_signature() | preserves | spill << abi::spilled_base_shift};
      return {};
    }
    return unknown_frame;
  }

  CodeReader& code_;
  HookSite& site_;
  std::optional<MachineState> at_hook_;
  bool is_bound_lazily_ = false;
  bool is_self_contained_ = false;
};

/// Returns where the function starts, with the Thumb bit, if it has found a recipe.
std::optional<uint64_t> read_stripped_prologue(CodeReader& code, HookSite& site) {
  const binary::ElfFile& file = code.file();
  const binary::AddressRange segment = code_around(file, site.address - 1);
  const uint64_t size = segment.size() == 0 ? 0 : std::min(site.address - segment.begin, max_prologue_size);
  const Bytes before = file.bytes_at(site.address - size, size);
  const uint64_t with_mode = code.isa().with_mode_of_call(before, site.address);

  std::optional<uint64_t> table_start;
  if (const auto range = file.unwind_range_at(site.address - 1))
    table_start = range->begin + (with_mode - site.address);
  for (const auto start : {table_start, code.isa().find_prologue(before, with_mode, site.hook)}) {
    if (!start || site.address - *start > max_prologue_size) continue;
    Prologue(code, site).read(*start, site.address, false);
    if (site.reason.empty()) return start;
  }
  site.reason = unknown_start;
  return std::nullopt;
}

/// Keeps the function from finding stubs, as by `__builtin_return_address`. With a link register, compilers
/// take its own address from that before they call the hook. The exception is gcc's ARM leaf, whose lr is the
/// slot.
void allow_for_readers(CodeReader& code, const binary::Function& function, HookSite& site) {
  const Convention& convention = code.convention();
  const Bytes bytes = code.file().bytes_at(function.address, function.size);
  const bool has_link = convention.link_register != no_register;
  const bool may_read_slot =
      (!has_link || site.recipe.return_slot == abi::Location{0, convention.stack_pointer}) &&
      code.isa().may_fetch_return_address(bytes);
  if (!may_read_slot && !code.isa().may_follow_frames(bytes)) return;
  const ReturnAddressUse use = find_return_address_use(code, function);
  site.recipe.flags |= use.flags_for_callers;
  // With a link register, only a walk over frame records starts at the slot.
  const bool loads_slot =
      use.reads_own && use.last_slot_load >= site.address && (!has_link || use.flags_for_callers != 0);
  if (!loads_slot && !(has_link && may_read_slot)) return;
  site.recipe.flags |= abi::entry_only | abi::needs_real_caller | (use.reports_exit ? abi::hidden : 0U);
  site.reason = why_unhooked(site.recipe.flags);
}

/// For a function whose end is unknown. It is taken to end where the next hook is called.
void allow_for_stripped_reader(CodeReader& code, uint64_t start, const Branch& hook_call, HookSite& site) {
  constexpr uint64_t max_size = 4096;
  const uint64_t address = code.isa().without_mode(start);
  const Bytes rest = code.file().bytes_at(site.address, max_size);
  uint64_t end = site.address + rest.size();
  code.isa().scan_calls(rest, site.address, [&](const Branch& call) {
    if (call.target == hook_call.target) end = std::min(end, code.isa().without_mode(call.address));
  });
  if (!code.isa().may_follow_frames(code.file().bytes_at(address, end - address))) return;
  const binary::Function function{address, end - address, {}, start != address};
  if (find_return_address_use(code, function).flags_for_callers != 0) allow_for_readers(code, function, site);
}

} // namespace

/// Compilers use the same few prologues over and over, so each is decoded once.
class Backend::KnownPrologues {
public:
  /// `call` is the hook's, if a scan has found it.
  void read(CodeReader& code, HookSite& site, const binary::Function& function, const Branch* call) {
    const uint64_t size = call ? code.isa().without_mode(call->address) - function.address : UINT64_MAX;
    Recipes* recipes = size <= max_prologue_size ? &by_call_[{call->target, function.is_thumb}] : nullptr;
    const std::string_view bytes = as_text(code.file().bytes_at(function.address, size));
    if (recipes)
      if (const auto known = recipes->find(bytes); known != recipes->end()) {
        site.recipe = known->second;
        return;
      }
    Prologue prologue(code, site);
    prologue.read(entry_of(function), function.range().end, true);
    if (recipes && prologue.is_self_contained()) recipes->emplace(bytes, site.recipe);
  }

private:
  using Recipes = std::unordered_map<std::string_view, abi::Recipe>;

  std::map<std::pair<uint64_t, bool>, Recipes> by_call_; ///< By its target, and whether it is Thumb code.
};

HookSite Backend::analyse(uint64_t address, abi::Hook hook, const Branch* call) {
  CodeReader code(file_, *isa_);
  const abi::Location stack{0, code.convention().stack_pointer};
  HookSite site{address, hook, address, 0, {stack, stack, abi::entry_only}, {}};
  const auto function = code.file().function_at(address - 1);
  if (function) {
    site.function = function->address;
    site.function_size = function->size;
  }
  if (hook == abi::Hook::cyg_profile) return site;

  if (!function) {
    if (const auto start = read_stripped_prologue(code, site); start && call)
      allow_for_stripped_reader(code, *start, *call, site);
    return site;
  }
  if (function->is_fragment)
    site.reason = not_in_prologue;
  else if (isa_->has_own_convention(function->address))
    site.reason = own_convention;
  else
    prologues_->read(code, site, *function, call);

  if (site.reason.empty()) allow_for_readers(code, *function, site);
  return site;
}

bool has_site_in(const binary::Function& function, std::span<const HookSite> sites) {
  const auto site = std::ranges::upper_bound(sites, function.address, {}, &HookSite::address);
  return site != sites.end() && function.range().contains(site->address - 1);
}

std::string_view why_unhooked(uint32_t recipe_flags) {
  return abi::callers_read(recipe_flags) == 0
             ? reads_own_return
             : "it reads its own return address and its callers', whose exits are unknown too";
}

Backend::Backend(const binary::ElfFile& file)
    : file_(file), isa_(InstructionSet::of(file)), prologues_(std::make_unique<KnownPrologues>()) {}
Backend::Backend(Backend&&) noexcept = default;
Backend::~Backend() = default;

std::optional<abi::Hook> Backend::hook_called_by(const Branch& call) {
  if (call.is_through_slot) return hook_of(file_.import_at(call.target));
  if (code_around(file_, call.target).size() == 0) return std::nullopt;
  if (const auto known = hooks_by_target_.find(call.target); known != hooks_by_target_.end())
    return known->second;
  CodeReader code(file_, *isa_);
  const binary::Import* import = import_behind_stub(code, call.target);
  return import ? hooks_by_target_[call.target] = hook_of(import) : std::nullopt;
}

std::vector<HookSite> Backend::hook_sites(binary::AddressRange range) {
  if (range.begin >= range.end) return {};
  if (const auto first = file_.function_at(range.begin)) range.begin = first->address;
  if (const auto last = file_.function_at(range.end - 1)) range.end = last->range().end;

  std::vector<HookSite> sites;
  const auto visit = [&](const Branch& branch) {
    if (const auto hook = hook_called_by(branch))
      sites.push_back(analyse(isa_->without_mode(branch.end), *hook, &branch));
  };
  for (const binary::AddressRange part : code_ranges(file_)) {
    constexpr uint64_t longest_call = 8; // One may start before the range and return into it.
    const uint64_t begin = std::max(part.begin, range.begin - std::min(range.begin, longest_call));
    const uint64_t end = std::min(part.end, range.end);
    if (begin < end) isa_->scan_calls(file_.bytes_at(begin, end - begin), begin, visit);
  }
  std::erase_if(sites, [&](const HookSite& site) { return site.address < range.begin; });
  std::ranges::sort(sites, {}, &HookSite::address);
  const auto same_place = [](const HookSite& a, const HookSite& b) { return a.address == b.address; };
  sites.erase(std::unique(sites.begin(), sites.end(), same_place), sites.end());
  return sites;
}

bool Backend::calls_hook(const binary::Function& function) {
  if (std::ranges::any_of(hook_sites(function.range()),
                          [&](const HookSite& site) { return site.function == function.address; }))
    return true;
  // Only running the prologue shows where a call through a register goes.
  CodeReader code(file_, *isa_);
  Explorer explorer(code, function.range(), max_prologue_steps);
  explorer.add_path(entry_of(function), MachineState(code));
  bool is_found = false;
  explorer.run([&](const Instruction& next, const MachineState&, const MachineState& after) {
    is_found |= next.flow == Flow::call && hook_of(import_reached(code, next, after));
    return next.flow != Flow::call;
  });
  return is_found;
}

uint32_t Backend::flags_for_reader(const binary::Function& function) {
  const Bytes bytes = file_.bytes_at(function.address, function.size);
  if (!isa_->may_fetch_return_address(bytes) && !isa_->may_follow_frames(bytes)) return 0;
  CodeReader code(file_, *isa_);
  return find_return_address_use(code, function).recipe_flags();
}

HookSite Backend::hook_site(uint64_t address, abi::Hook hook) {
  return analyse(isa_->without_mode(address), hook, nullptr);
}

std::vector<HookSite> all_hook_sites(const binary::ElfFile& file) {
  constexpr uint64_t block_size = 64 << 10;
  std::vector<binary::AddressRange> blocks;
  for (const binary::AddressRange range : code_ranges(file)) {
    const uint64_t end = range.begin + file.bytes_at(range.begin, range.size()).size();
    for (uint64_t begin = range.begin; begin < end; begin += block_size) {
      // A call may be the last instruction.
      const binary::AddressRange block{begin + 1, std::min(begin + block_size, end) + 1};
      if (!blocks.empty() && block.end - blocks.back().begin <= block_size)
        blocks.back().end = block.end;
      else
        blocks.push_back(block);
    }
  }

  Progress progress(fmt::format("reading {}", file_name(file.path())), blocks.size());
  std::vector<std::vector<HookSite>> found(blocks.size());
  work_in_parallel(blocks.size(), [&](JobNumbers& jobs) {
    Backend backend(file);
    while (const auto i = jobs.next()) {
      found[*i] = backend.hook_sites(blocks[*i]);
      std::erase_if(found[*i], [&](const HookSite& site) { return !blocks[*i].contains(site.address); });
      progress.advance(1);
    }
  });
  size_t count = 0;
  for (const std::vector<HookSite>& some : found) count += some.size();
  std::vector<HookSite> sites;
  sites.reserve(count);
  for (const std::vector<HookSite>& some : found) sites.insert(sites.end(), some.begin(), some.end());
  return sites;
}

} // namespace tracer::arch
