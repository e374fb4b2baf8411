#include "recorder/modules/module.h"

#include "utils/text.h"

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
  const binary::AddressRange range{address & -stretch_size, (address & -stretch_size) + stretch_size};
  const auto [stretch, is_new] = stretches_.try_emplace(range.begin);
  std::vector<arch::HookSite>& sites = stretch->second;
  if (is_new) {
    sites = backend_.hook_sites(range);
    std::erase_if(sites, [&](const arch::HookSite& site) { return !range.contains(site.address); });
  }
  if (find_site(sites, address)) return sites;
  if (!stray_sites_.contains(address)) stray_sites_[address] = backend_.hook_site(address, hook);
  return {&stray_sites_[address], 1};
}

const arch::HookSite* Module::known_site(uint64_t address) const {
  if (const auto stray = stray_sites_.find(address); stray != stray_sites_.end()) return &stray->second;
  const auto stretch = stretches_.find(address & -stretch_size);
  return stretch == stretches_.end() ? nullptr : find_site(stretch->second, address);
}

bool Module::has_hook_in(const binary::Function& function) {
  return is_instrumented_ && backend_.calls_hook(function);
}

} // namespace tracer::recorder
