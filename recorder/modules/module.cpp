#include "recorder/modules/module.h"

#include "binary/demangle.h"
#include "recorder/modules/address_names.h"
#include "recorder/modules/coverage.h"
#include "utils/error.h"
#include "utils/text.h"

#include <sys/stat.h>

#include <algorithm>

namespace tracer::recorder {

Module::Module(binary::ElfFile file, std::string path, const arch::PlanCache& plans)
    : file_(std::move(file)), path_(std::move(path)), file_name_(tracer::file_name(path_)), plans_(plans),
      backend_(file_), is_instrumented_(file_.is_instrumented()) {}

bool Module::is_linked_with(const Module& library) const {
  const std::string_view soname = library.file_.dynamic().soname;
  return std::ranges::any_of(file_.dynamic().needed, [&](std::string_view needed) {
    return needed == soname || tracer::file_name(needed) == library.file_name_;
  });
}

bool Module::imports(std::string_view name) const {
  return std::ranges::find(file_.imports(), name, &binary::Import::name) != file_.imports().end();
}

const arch::PlanCache::Scan& Module::scan() {
  if (scan_) return *scan_;
  scan_ = is_instrumented_ ? plans_.scan(file_) : arch::PlanCache::Scan();
  site_index_ = binary::AddressIndex(scan_->sites, &arch::HookSite::address);
  return *scan_;
}

const arch::HookSite& Module::site_at(uint64_t address, abi::Hook hook) {
  const arch::HookSite* known = known_site(address);
  return known ? *known : indirect_sites_[address] = backend_.hook_site(address, hook);
}

const arch::HookSite* Module::known_site(uint64_t address) const {
  if (const auto indirect = indirect_sites_.find(address); indirect != indirect_sites_.end())
    return &indirect->second;
  if (!scan_) return nullptr;
  const arch::HookSite* site =
      site_index_.last_at_or_before(std::span(scan_->sites), address, &arch::HookSite::address);
  return site && site->address == address ? site : nullptr;
}

/// A function's own call of the hook comes before those of the functions that are inlined in it.
bool Module::is_inlined(const arch::HookSite& site) const {
  if (site.hook != abi::Hook::cyg_profile) return false;
  const auto is_earlier = [&](const arch::HookSite& other) {
    return other.hook == site.hook && other.function == site.function;
  };
  const auto indirect = indirect_sites_.lower_bound(site.address);
  if (indirect != indirect_sites_.begin() && is_earlier(std::prev(indirect)->second)) return true;
  if (!scan_) return false;
  const arch::HookSite* previous =
      site_index_.last_at_or_before(std::span(scan_->sites), site.address - 1, &arch::HookSite::address);
  return previous && is_earlier(*previous);
}

const std::vector<binary::Variable>& Module::variables() {
  if (!variables_) variables_ = binary::read_variables(file_);
  return *variables_;
}

std::string_view Module::demangled(std::string_view symbol) {
  const auto [entry, is_new] = names_by_symbol_.try_emplace(symbol);
  if (is_new) entry->second = binary::demangle(symbol, binary::Demangle::simple);
  return entry->second;
}

/// A program's values point to the same few tables and variables again and again.
std::string_view Module::name_at(uint64_t address) {
  constexpr size_t remembered = 251;
  recent_names_.resize(remembered);
  RecentName& recent = recent_names_[address % remembered];
  if (std::exchange(recent.address, address) != address) recent.name = find_name(address);
  return recent.name;
}

std::string Module::find_name(uint64_t address) {
  if (const auto function = file_.function_at(address))
    return function->address + function->is_thumb == address ? std::string(demangled(function->name)) : "";
  const auto after = std::ranges::upper_bound(
      variables(), address, {}, [](const binary::Variable& each) { return each.addresses.begin; });
  if (after == variables().begin() || !after[-1].addresses.contains(address)) return "";
  return with_offset(demangled(after[-1].symbol), address - after[-1].addresses.begin);
}

std::vector<binary::AddressRange> Module::named_addresses() {
  std::vector<binary::AddressRange> ranges;
  for (const binary::Function& function : file_.functions())
    ranges.push_back({function.address + function.is_thumb, function.address + function.is_thumb + 1});
  for (const binary::Variable& variable : variables()) ranges.push_back(variable.addresses);
  std::ranges::sort(ranges, {}, &binary::AddressRange::begin);
  return ranges;
}

bool Module::has_hook_in(const binary::Function& function) {
  return is_instrumented_ && backend_.calls_hook(function);
}

void ModuleCache::add_missing_symbols(binary::ElfFile& file, const std::string& path) {
  // The symbols decide what is patched, so with no build id to compare it takes the user's word.
  if (file.has_symbol_table() || (file.build_id().empty() && symbol_search_.paths.empty())) return;
  binary::SymbolFile found = binary::find_symbol_file(binary::identify_module(file, path), symbol_search_);
  found.move_to(file);
  if (!symbol_search_.paths.empty() && !found.refusals.empty())
    omissions_.add(
        {"symbols", 1, path, found.refusals.front(), "give --with-syms the unstripped copy of this build"});
}

Module* ModuleCache::open(uint32_t pid, const Mapping& mapping) {
  const std::string path = host_.path_to_open(pid, mapping);
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  const int64_t modified = int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
  const auto [entry, is_new] = files_.try_emplace({mapping.device, mapping.inode, mapping.path, modified});
  if (is_new)
    if (auto file = binary::ElfFile::try_open(path); file && file->machine() != binary::Machine::other) {
      add_missing_symbols(*file, mapping.path);
      entry->second = std::make_unique<Module>(std::move(*file), mapping.path, plans_);
    }
  return entry->second.get();
}

std::vector<std::string> ModuleCache::warnings() const {
  std::vector<binary::ModuleIdentity> modules;
  for (const auto& [identity, module] : files_)
    if (module) modules.push_back({module->path(), module->file().build_id()});
  std::vector<std::string> warnings = binary::unused_symbol_file_warnings(symbol_search_, modules);
  for (const auto& [identity, module] : files_)
    if (module && module->is_traced() && !module->file().has_symbol_table())
      warnings.push_back(fmt::format(
          "{} is stripped. For its names, give the unstripped copy to any command with --with-syms",
          module->path()));
  for (const auto& [identity, module] : files_)
    if (const auto example =
            module && module->relies_on_hooks() ? find_uninstrumented(module->file()) : std::nullopt)
      warnings.push_back(fmt::format("part of {} has no instrumentation, so functions such as {} don't show. "
                                     "`tracer doctor` says more",
                                     module->path(),
                                     binary::demangle(example->name, binary::Demangle::simple)));
  return warnings;
}

} // namespace tracer::recorder
