#include "recorder/modules/address_space.h"

#include "abi/ring.h"
#include "binary/clone_name.h"
#include "binary/elf_file.h"
#include "binary/hooks.h"
#include "recorder/system/program.h"
#include "utils/huge_pages.h"

#include <algorithm>
#include <utility>

namespace tracer::recorder {
namespace {

template <typename Item>
const Item* item_at(const std::vector<Item>& sorted, uint64_t address) {
  const auto after =
      std::ranges::upper_bound(sorted, address, {}, [](const Item& item) { return item.addresses.begin; });
  return after != sorted.begin() && after[-1].addresses.contains(address) ? &after[-1] : nullptr;
}

bool is_runtime(const Module& module) {
  return module.file_name() == "libmcount.so" || module.file_name() == injected_runtime_name;
}

/// In a program that isn't position-independent, the address of a library's function is that of a PLT entry.
uint64_t behind_plt_entry(const AddressSpace& space, uint64_t address) {
  const LoadedModule* program = space.module_at(address);
  if (!program) return address;
  const std::string_view name = function_behind_plt_entry(program->module->file(), address - program->bias);
  const LoadedModule* provider = name.empty() ? nullptr : space.provider_of(name, *program->module);
  const auto function = provider ? provider->module->file().exported_function(name) : std::nullopt;
  return function ? function->address + provider->bias : address;
}

/// -finstrument-functions reports a call of a clone such as `f.constprop.0` as one of `f`. In a file that has
/// it, -pg must do the same, or the call would show twice.
uint64_t original_of_clone(const Module& module, uint64_t address) {
  const binary::ElfFile& file = module.file();
  const auto clone = module.calls_cyg_hooks() ? file.function_at(address) : std::nullopt;
  const std::string_view name = clone ? binary::parse_clone_name(clone->name).specialised_from : "";
  if (name.empty()) return address;
  // Static functions may share a name, and a clone is near its own.
  const auto distance = [&](uint64_t other) { return std::max(other, address) - std::min(other, address); };
  std::optional<uint64_t> original;
  for (const binary::Function& function : file.functions())
    if (function.name == name && (!original || distance(function.address) < distance(*original)))
      original = function.address;
  return original.value_or(address);
}

bool same_load(const LoadedModule& a, const LoadedModule& b) {
  return a.module == b.module && a.bias == b.bias;
}

bool has_same_hooks(const LoadedModule& a, const LoadedModule& b) {
  const auto is_same = [](const arch::ThunkSite& x, const arch::ThunkSite& y) {
    return x.address == y.address && x.recipe == y.recipe && x.import == y.import &&
           x.function.address == y.function.address;
  };
  return same_load(a, b) && a.keeps_return_addresses == b.keeps_return_addresses && a.area == b.area &&
         (a.thunks == b.thunks ||
          (a.thunks && b.thunks && std::ranges::equal(*a.thunks, *b.thunks, is_same)));
}

bool is_file_of(const LoadedModule& loaded, const Mapping& mapping) {
  return mapping.inode == loaded.inode && mapping.device == loaded.device;
}

bool is_c_library(const Module& module) { return module.file().dynamic().soname.starts_with("libc.so"); }

} // namespace

binary::AddressRange thread_local_destroyer(const Module& module) {
  const auto function =
      is_c_library(module) ? module.file().exported_function("__call_tls_dtors") : std::nullopt;
  return function ? function->range() : binary::AddressRange{};
}

/// A program may also map an ELF file as plain data, to read its symbols.
std::optional<uint64_t> AddressSpace::bias_if_loaded(const binary::ElfFile& file, const Mapping& mapping,
                                                     const std::vector<Mapping>& mappings) const {
  if (!emulator_offset_) return file.load_bias(mapping.addresses.begin, mapping.file_offset);
  const auto segments = file.segments();
  if (mapping.file_offset != 0 || segments.empty()) return std::nullopt;
  const uint64_t host_bias =
      mapping.addresses.begin - (segments.front().address - segments.front().file_offset);
  // The very last may be only zeros, as in the runtime.
  const binary::Segment* data = &segments.back();
  while (data->file_size == 0 && data != &segments.front()) data--;
  const Mapping* data_mapping = item_at(mappings, host_bias + data->address);
  const bool is_loaded = data_mapping && data_mapping != &mapping && data_mapping->inode == mapping.inode;
  return is_loaded ? std::optional(host_bias - *emulator_offset_) : std::nullopt;
}

/// Whatever protection the program has given it since.
bool AddressSpace::is_still_mapped(const LoadedModule& loaded, const std::vector<Mapping>& mappings) const {
  const auto is_in_place = [&](const binary::Segment& segment) {
    const uint64_t address = segment.address + loaded.bias + emulator_offset_.value_or(0);
    const Mapping* mapping = item_at(mappings, address);
    return segment.file_size == 0 ||
           (mapping && is_file_of(loaded, *mapping) &&
            mapping->file_offset + (address - mapping->addresses.begin) == segment.file_offset);
  };
  const auto segments = loaded.module->file().segments();
  return is_in_place(segments.front()) && is_in_place(segments.back());
}

std::vector<LoadedModule> AddressSpace::update(uint32_t pid, const std::vector<Mapping>& mappings) {
  std::vector<LoadedModule> current;
  const auto add = [&](const LoadedModule& loaded) {
    if (current.empty() || loaded.addresses.begin >= current.back().addresses.end) current.push_back(loaded);
  };
  for (const Mapping& mapping : mappings) {
    // A known module's file is never opened again: its path may lead to another file by now, or to none.
    const LoadedModule* known = module_at(mapping.addresses.end - 1 - emulator_offset_.value_or(0));
    if (!known) known = module_at(mapping.addresses.begin - emulator_offset_.value_or(0));
    if (known && !is_file_of(*known, mapping)) known = nullptr;
    if (known && is_still_mapped(*known, mappings)) {
      add(*known);
      continue;
    }
    if (emulator_offset_ ? mapping.file_offset != 0 : !mapping.is_executable) continue;
    Module* module = known ? known->module : files_->open(pid, mapping);
    if (!module || module->file().machine() != machine_) continue;
    const auto bias = bias_if_loaded(module->file(), mapping, mappings);
    if (!bias) continue;
    const binary::AddressRange extent = module->file().extent();
    const LoadedModule found{.module = module,
                             .bias = *bias,
                             .addresses = {extent.begin + *bias, extent.end + *bias},
                             .device = mapping.device,
                             .inode = mapping.inode};
    add(known && same_load(*known, found) ? *known : found);
  }

  std::vector<LoadedModule> gone = std::exchange(modules_, std::move(current));
  std::erase_if(gone, [&](const LoadedModule& earlier) {
    const LoadedModule* now = module_at(earlier.addresses.begin);
    return now && same_load(*now, earlier);
  });
  for (const LoadedModule& module : gone) {
    journal_.forget(module.addresses);
    journal_.forget(module.area);
    constexpr size_t most_remembered = 256;
    if (unloaded_.size() == most_remembered) unloaded_.pop_front();
    if (module.load_number) unloaded_.push_back(module);
  }
  return gone;
}

std::vector<binary::AddressRange> AddressSpace::number_loads() {
  std::vector<uint32_t> returned;
  for (LoadedModule& loaded : modules_) {
    if (loaded.load_number) continue;
    const auto earlier = std::ranges::find_if(
        unloaded_, [&](const LoadedModule& gone) { return has_same_hooks(gone, loaded); });
    loaded.load_number = earlier == unloaded_.end() ? ++last_load_number_ : earlier->load_number;
    if (earlier == unloaded_.end()) continue;
    returned.push_back(loaded.load_number);
    unloaded_.erase(earlier);
  }

  std::vector<binary::AddressRange> revived;
  for (size_t edge = 1; edge < origins_.size() && !returned.empty(); edge++) {
    const Origin& origin = origins_[edge];
    if (std::ranges::find_first_of(origin.loads, returned) == origin.loads.end() ||
        origin.loads != loads_at(origin.addresses))
      continue;
    if (revived.empty() || revived.back().end != edge) revived.push_back({edge, edge});
    revived.back().end++;
  }
  revival_count_ += !revived.empty();
  return revived;
}

/// Unlike `module_at`, it knows the thunks too.
const LoadedModule* AddressSpace::holder_of(uint64_t address) const {
  if (const LoadedModule* loaded = module_at(address); loaded || address == 0) return loaded;
  const auto owner =
      std::ranges::find_if(modules_, [&](const auto& each) { return each.area.contains(address); });
  return owner == modules_.end() ? nullptr : &*owner;
}

std::array<uint32_t, 3> AddressSpace::loads_at(const std::array<uint64_t, 3>& addresses) const {
  std::array<uint32_t, 3> loads{};
  for (size_t i = 0; i < loads.size(); i++)
    if (const LoadedModule* holder = holder_of(addresses[i])) loads[i] = holder->load_number;
  return loads;
}

const LoadedModule* AddressSpace::module_at(uint64_t address) const { return item_at(modules_, address); }

std::string_view AddressSpace::name_at(uint64_t address) const {
  // Spares most a search: the stack lies above all modules, and the heap behind the first.
  if (modules_.size() > 1) {
    const binary::AddressRange first_gap{modules_[0].addresses.end, modules_[1].addresses.begin};
    if (address >= modules_.back().addresses.end || first_gap.contains(address)) return "";
  }
  const LoadedModule* loaded = module_at(address);
  return loaded ? loaded->module->name_at(address - loaded->bias) : "";
}

const LoadedModule* AddressSpace::provider_of(std::string_view name, const Module& importer) const {
  const LoadedModule* provider = nullptr;
  for (const LoadedModule& loaded : modules_) {
    const Module& module = *loaded.module;
    if (is_runtime(module) || !module.file().exports_symbol(name)) continue;
    // The order of the search isn't known here. Where several define it, the program's own is the likely one.
    const bool is_own = module.is_traced() || (importer.is_linked_with(module) && !is_c_library(module));
    if (!provider || (is_own && &module != &importer)) provider = &loaded;
  }
  return provider;
}

std::vector<std::pair<uint64_t, abi::Binding>>
AddressSpace::hook_bindings(const LoadedModule& importer) const {
  const auto runtime =
      std::ranges::find_if(modules_, [](const auto& loaded) { return is_runtime(*loaded.module); });
  if (runtime == modules_.end()) return {};
  return bindings_to(importer, runtime->module->file(), runtime->bias, "__gnu_Unwind_Find_exidx", true);
}

std::vector<std::pair<uint64_t, abi::Binding>>
AddressSpace::bindings_to_injected(const LoadedModule& importer, const binary::ElfFile& runtime,
                                   uint64_t bias) const {
  auto bindings = bindings_to(importer, runtime, bias, "tracer_request", importer.has_cyg_hooks);
  // A weak import stays zero, and at a fixed address a lazy one stays as in the file.
  for (auto& [slot, binding] : bindings)
    if (importer.bias == 0 || binding.unrelocated == 0) binding.unrelocated = UINT64_MAX;
  // See include/tracer.h.
  const binary::Section* slots = importer.module->file().section("tracer_request_slots");
  const auto request = runtime.exported_function("tracer_request");
  const uint32_t word_size = binary::word_size_of(machine_);
  for (size_t at = 0; slots && request && at + word_size <= slots->bytes.size(); at += word_size)
    bindings.push_back({slots->addresses.begin + importer.bias + at, {request->address + bias, UINT64_MAX}});
  return bindings;
}

std::vector<std::pair<uint64_t, abi::Binding>>
AddressSpace::bindings_to(const LoadedModule& importer, const binary::ElfFile& runtime, uint64_t bias,
                          std::string_view further_name, bool binds_cyg_hooks) const {
  std::vector<std::pair<uint64_t, abi::Binding>> bindings;
  const binary::ElfFile& file = importer.module->file();
  for (const binary::Import& import : file.imports()) {
    const bool lists_modules = import.name == "dl_iterate_phdr" && has_other_namespace();
    const bool is_hook = import.name.starts_with("__cyg_profile_func_")
                             ? binds_cyg_hooks
                             : binary::hook_named(import.name).has_value();
    if (!lists_modules && !is_hook && import.name != further_name) continue;
    const auto has_own_hook = [&](const LoadedModule& loaded) {
      const Module& module = *loaded.module;
      return !is_runtime(module) && !is_c_library(module) && module.file().exports_symbol(import.name);
    };
    const auto hook = runtime.exported_function(lists_modules ? "tracer_iterate_modules" : import.name);
    if (!hook || (!lists_modules && std::ranges::any_of(modules_, has_own_hook))) continue;
    abi::Binding binding{hook->address + bias, 0};
    std::ranges::copy(file.bytes_at(import.slot, binary::word_size_of(machine_)),
                      reinterpret_cast<uint8_t*>(&binding.unrelocated));
    bindings.emplace_back(import.slot + importer.bias, binding);
  }
  return bindings;
}

bool AddressSpace::has_other_namespace() const {
  return std::ranges::count_if(modules_, [](const auto& loaded) { return is_c_library(*loaded.module); }) > 1;
}

bool AddressSpace::has_isolated_unwinder() const {
  const auto needs_that = [](const LoadedModule& loaded) {
    return loaded.module->imports("__gnu_Unwind_Find_exidx");
  };
  return has_other_namespace() && std::ranges::any_of(modules_, needs_that);
}

std::pair<const LoadedModule*, const arch::ThunkSite*> AddressSpace::thunk_at(uint64_t site) const {
  const LoadedModule* owner = holder_of(site);
  if (!owner || !owner->area.contains(site)) return {};
  const auto thunk = std::ranges::lower_bound(*owner->thunks, site, {}, &arch::ThunkSite::address);
  if (thunk == owner->thunks->end() || thunk->address != site) return {};
  return {owner, &*thunk};
}

abi::SiteActions AddressSpace::actions_of(const Module& module, const arch::ThunkSite& thunk) const {
  if (!functions_->runtime_filters()) return {};
  if (!thunk.import) return functions_->actions_of(&module, thunk.function.address);
  const LoadedModule* provider = provider_of(thunk.import->name, module);
  return functions_->actions_of(module, *thunk.import, provider ? provider->module : nullptr);
}

bool AddressSpace::identify_thunk(const abi::Message::Edge& message, Edge& edge) {
  const auto [owner, thunk] = thunk_at(message.site);
  if (!thunk) return false;

  if (thunk->recipe.flags & abi::returns_twice) edge.flags |= returns_twice;
  edge.callers_read = abi::callers_read(thunk->recipe.flags);
  if (const auto lock = lock_function(*owner->module, *thunk)) edge.lock = lock->call;
  if (!thunk->import) {
    edge.function = functions_->function(owner->module, thunk->function.address);
    edge.code = static_cast<CodeId>(thunk->function.address + owner->bias);
    if (!(thunk->recipe.flags & abi::needs_real_caller)) return true;
    edge.flags |= has_known_frame;
    functions_->note_missing_exits(edge.function, arch::why_unhooked(thunk->recipe.flags), "");
    return true;
  }
  const LoadedModule* provider = provider_of(thunk->import->name, *owner->module);
  edge.function =
      functions_->library_call(*owner->module, *thunk->import, provider ? provider->module : nullptr);
  edge.flags |= RecorderEdgeFlag::library_call;
  edge.code = static_cast<CodeId>(message.site);
  if (message.flags & abi::no_exit)
    functions_->note_missing_exits(edge.function, "it has to see its real caller", "");
  return true;
}

void AddressSpace::identify_function(const abi::Message::Edge& message, Edge& edge) {
  const LoadedModule* host = module_at(message.site);
  const arch::HookSite* site = host ? host->module->known_site(message.site - host->bias) : nullptr;
  const uint64_t code = site ? site->function + host->bias : message.site;
  edge.code = static_cast<CodeId>(code);

  const uint64_t start = message.function ? behind_plt_entry(*this, message.function) : code;
  const LoadedModule* owner = module_at(start);
  const Module* module = owner ? owner->module : nullptr;
  const uint64_t address = start - (owner ? owner->bias : 0);
  edge.function = functions_->function(module, module ? original_of_clone(*module, address) : address);
  if (site && site->function_size && (start != code || host->module->is_inlined(*site)))
    edge.flags |= inlined;
  if (const auto lock = site ? lock_function(*host->module, *site) : std::nullopt) edge.lock = lock->call;
  if (site) edge.callers_read = abi::callers_read(site->recipe.flags);

  if (!(message.flags & abi::no_exit)) return;
  if (site && site->recipe.flags & abi::needs_real_caller) edge.flags |= has_known_frame;
  const auto symbol = module ? module->file().function_at(address) : std::nullopt;
  const bool is_named = symbol && !symbol->name.empty();
  const std::string_view cause =
      !site                          ? "its code is in no file that could be read"
      : host->keeps_return_addresses ? "after dlmopen, the unwinder couldn't pass a return stub"
      : site->reason.empty()         ? "its return address is signed in a way that we can't undo"
                                     : site->reason;
  functions_->note_missing_exits(edge.function, cause,
                                 site && !is_named ? "give record the unstripped copy with --with-syms" : "");
}

void AddressSpace::checkpoint(uint32_t answer_count) {
  // A child shows up at its first event, and its parent seldom loads or unloads much before then.
  constexpr size_t max_checkpoints = 256;
  if (!checkpoints_.empty() && checkpoints_.back().modules == modules_ &&
      checkpoints_.back().journal == journal_)
    return;
  if (checkpoints_.size() == max_checkpoints) checkpoints_.pop_front();
  checkpoints_.push_back({answer_count, modules_, journal_});
}

bool AddressSpace::rewind(const abi::Message::Forked& fork) {
  // If the parent is unknown, all that the child has inherited stay undefined.
  edges_.resize(std::clamp(fork.edge_count, 1U, abi::max_edges));
  origins_.resize(edges_.size());
  while (!checkpoints_.empty() && checkpoints_.back().answer_count > fork.answer_count)
    checkpoints_.pop_back();
  if (checkpoints_.empty()) return false;
  checkpoints_.erase(checkpoints_.begin(), checkpoints_.end() - 1);
  modules_ = checkpoints_.back().modules;
  journal_ = checkpoints_.back().journal;
  return true;
}

std::pair<const LoadedModule*, uint64_t> AddressSpace::site_of(size_t edge) const {
  const uint64_t site = origins_[edge].addresses[0];
  const LoadedModule* owner = holder_of(site);
  return {owner && owner->load_number == origins_[edge].loads[0] ? owner : nullptr, site};
}

void AddressSpace::expect_edges(size_t count) {
  reserve_large(edges_, count);
  reserve_large(origins_, count);
}

void AddressSpace::skip_edge() {
  if (edges_.size() == abi::max_edges) return;
  edges_.emplace_back();
  origins_.emplace_back();
}

Edge AddressSpace::identify(const abi::Message::Edge& message) {
  Edge edge{.flags = functions_->runtime_drops_calls() ? uint32_t{may_be_dropped} : 0};
  if (!identify_thunk(message, edge)) identify_function(message, edge);
  return edge;
}

void AddressSpace::define_edge(const abi::Message::Edge& message) {
  if (edges_.size() < abi::max_edges) set_edge(edges_.size(), message);
}

void AddressSpace::define_edge_again(abi::Message::Edge message) {
  const uint32_t number = message.take_number();
  if (number < edges_.size() && edges_[number].flags == undefined) set_edge(number, message);
}

void AddressSpace::set_edge(size_t number, const abi::Message::Edge& message) {
  const auto set = [&](const Edge& edge) {
    const std::array<uint64_t, 3> addresses{message.site, message.return_address, message.function};
    if (number == edges_.size()) skip_edge();
    origins_[number] = {addresses, loads_at(addresses)};
    edges_[number] = edge;
  };
  if (message.flags & abi::probe_call) return set({.flags = undefined | probe});
  Edge edge = identify(message);
  // A call that never returns can be a function's last instruction.
  const uint64_t call = message.return_address - 1;
  const LoadedModule* loaded = module_at(call);
  if (loaded && thread_local_destroyer(*loaded->module).contains(call - loaded->bias))
    edge.flags |= destroys_thread_local;
  const auto caller = loaded && loaded->module->is_traced()
                          ? loaded->module->file().function_at(call - loaded->bias)
                          : std::nullopt;
  const uint64_t start = caller ? caller->address + loaded->bias : 0;
  edge.complete(message, start, caller ? start + caller->size : 0);
  if (caller && functions_->wants_call_site(edge))
    edge.call_site =
        functions_->call_site(functions_->module_id(loaded->module), message.return_address - loaded->bias);
  set(edge);
}

} // namespace tracer::recorder
