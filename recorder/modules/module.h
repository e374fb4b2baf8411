// An ELF file that a traced process has loaded. Its code is read lazily, so a large program starts at once.
#pragma once

#include "arch/backend.h"

#include <map>
#include <optional>
#include <span>
#include <unordered_map>

namespace tracer::recorder {

/// Addresses are link-time addresses. Processes that load the same file share one of these.
class Module {
public:
  Module(binary::ElfFile file, std::string path);
  Module(const Module&) = delete;

  const binary::ElfFile& file() const { return file_; }
  const std::string& path() const { return path_; }
  std::string_view file_name() const;

  /// Whether any of its functions may be traced.
  bool is_traced() const { return is_instrumented_ || is_patched_; }
  void set_patched() { is_patched_ = true; }

  /// The sites in the stretch of code around the site `address`. If reading the code misses that one, as it
  /// may a call through a register, then that one alone.
  std::span<const arch::HookSite> sites_around(uint64_t address, abi::Hook hook);
  /// Null unless `sites_around` has returned it.
  const arch::HookSite* known_site(uint64_t address) const;

  bool has_hook_in(const binary::Function& function);

private:
  static constexpr uint64_t stretch_size = 64 << 10;

  binary::ElfFile file_;
  std::string path_;
  arch::Backend backend_;
  bool is_instrumented_;
  bool is_patched_ = false;
  std::unordered_map<uint64_t, std::vector<arch::HookSite>> stretches_;
  std::map<uint64_t, arch::HookSite> stray_sites_;
};

} // namespace tracer::recorder
