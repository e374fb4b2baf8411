#include "recorder/modules/module.h"

#include "binary/demangle.h"
#include "recorder/modules/coverage.h"
#include "utils/error.h"
#include "utils/text.h"

#include <sys/stat.h>

#include <algorithm>

namespace tracer::recorder {
namespace {

const arch::HookSite* find_site(const std::vector<arch::HookSite>& sorted, uint64_t address) {
  const auto site = std::ranges::lower_bound(sorted, address, {}, &arch::HookSite::address);
  return site != sorted.end() && site->address == address ? &*site : nullptr;
}

} // namespace

Module::Module(binary::ElfFile file, std::string path)
    : file_(std::move(file)), path_(std::move(path)), backend_(file_),
      is_instrumented_(file_.is_instrumented()) {}

std::string_view Module::file_name() const { return tracer::file_name(path_); }

std::span<const arch::HookSite> Module::sites_around(uint64_t address, abi::Hook hook) {
  const binary::AddressRange range{address & -block_size, (address & -block_size) + block_size};
  const auto [block, is_new] = blocks_.try_emplace(range.begin);
  std::vector<arch::HookSite>& sites = block->second;
  if (is_new) {
    sites = backend_.hook_sites(range);
    std::erase_if(sites, [&](const arch::HookSite& site) { return !range.contains(site.address); });
  }
  if (find_site(sites, address)) return sites;
  if (!indirect_sites_.contains(address)) indirect_sites_[address] = backend_.hook_site(address, hook);
  return {&indirect_sites_[address], 1};
}

const arch::HookSite* Module::known_site(uint64_t address) const {
  if (const auto indirect = indirect_sites_.find(address); indirect != indirect_sites_.end())
    return &indirect->second;
  const auto block = blocks_.find(address & -block_size);
  return block == blocks_.end() ? nullptr : find_site(block->second, address);
}

bool Module::has_hook_in(const binary::Function& function) {
  return is_instrumented_ && backend_.calls_hook(function);
}

void ModuleCache::add_missing_symbols(binary::ElfFile& file, const std::string& path) {
  // The symbols decide what is patched, so with no build id to compare it takes the user's word.
  if (file.has_symbol_table() || (file.build_id().empty() && symbol_search_.paths.empty())) return;
  binary::SymbolFile found = binary::find_symbol_file({path, file.build_id()}, symbol_search_);
  if (found.file && found.file->machine() == file.machine() && found.file->build_id() == file.build_id())
    file.add_symbols_from(std::move(*found.file));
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
      entry->second = std::make_unique<Module>(std::move(*file), mapping.path);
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
