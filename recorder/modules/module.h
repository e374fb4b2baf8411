// The ELF files that traced processes have loaded.
#pragma once

#include "arch/plan_cache.h"
#include "binary/address_index.h"
#include "binary/other_symbols.h"
#include "binary/symbol_file.h"
#include "recorder/system/host.h"
#include "trace/omissions.h"

#include <map>
#include <optional>
#include <span>

namespace tracer::recorder {

/// The runtime can't start without these.
inline bool is_never_patched(std::string_view file_name) {
  return file_name.starts_with("libmcount.") || file_name.starts_with("ld-") ||
         file_name.starts_with("ld.so");
}

/// Addresses are link-time addresses. Processes that load the same file share one of these.
class Module {
public:
  Module(binary::ElfFile file, std::string path, const arch::PlanCache& plans);
  Module(const Module&) = delete;

  const binary::ElfFile& file() const { return file_; }
  const std::string& path() const { return path_; }
  std::string_view file_name() const { return file_name_; }
  const arch::PlanCache& plans() const { return plans_; }

  bool is_program() const { return file_.is_program(); }
  bool is_linked_with(const Module& library) const;
  bool imports(std::string_view name) const;

  /// Whether any of its functions may be traced.
  bool is_traced() const { return is_instrumented_ || is_patched_; }
  bool relies_on_hooks() const { return is_instrumented_ && !is_patched_; }
  bool calls_cyg_hooks() const { return calls_cyg_hooks_; }
  void set_patched() { is_patched_ = true; }

  /// Those that a scan of its code finds, sorted by address.
  std::span<const arch::HookSite> sites() { return scan().sites; }
  /// Also for one that the scan misses, as when it calls through a register.
  const arch::HookSite& site_at(uint64_t address, abi::Hook hook);
  /// Null unless one of those two has returned it.
  const arch::HookSite* known_site(uint64_t address) const;
  /// With -finstrument-functions, whether the site is for another call than that of the function it is in.
  bool is_inlined(const arch::HookSite& site) const;

  /// Those in its instrumented functions.
  std::span<const uint64_t> stack_jumps() { return scan().stack_jumps; }

  /// As in `AddressNames`.
  std::string_view name_at(uint64_t address);
  /// All that have one, sorted. Those of one range differ only in their offset.
  std::vector<binary::AddressRange> named_addresses();

  bool has_hook_in(const binary::Function& function);
  uint32_t flags_for_reader(const binary::Function& function) { return backend_.flags_for_reader(function); }

private:
  struct RecentName {
    std::optional<uint64_t> address;
    std::string name;
  };

  const arch::PlanCache::Scan& scan();
  const std::vector<binary::Variable>& variables();
  std::string_view demangled(std::string_view symbol);
  std::string find_name(uint64_t address);

  binary::ElfFile file_;
  std::string path_;
  std::string_view file_name_;
  const arch::PlanCache& plans_;
  arch::Backend backend_;
  bool is_instrumented_;
  bool calls_cyg_hooks_ = is_instrumented_ && imports("__cyg_profile_func_enter");
  bool is_patched_ = false;
  std::optional<arch::PlanCache::Scan> scan_;
  binary::AddressIndex site_index_;
  std::map<uint64_t, arch::HookSite> indirect_sites_;
  std::optional<std::vector<binary::Variable>> variables_;
  std::unordered_map<std::string_view, std::string> names_by_symbol_;
  std::vector<RecentName> recent_names_; ///< By their addresses.
};

/// Opens each file once for the whole recording.
class ModuleCache {
public:
  /// `search` says where the symbols of stripped modules are.
  ModuleCache(Host& host, binary::SymbolSearch search, trace::Omissions& omissions)
      : host_(host), symbol_search_(std::move(search)), omissions_(omissions) {}

  /// Null unless the file is an ELF file for a supported machine.
  Module* open(uint32_t pid, const Mapping& mapping);

  /// About symbols that are missing or weren't used.
  std::vector<std::string> warnings() const;

private:
  /// Device, inode, path and time of modification.
  using FileIdentity = std::tuple<std::string, uint64_t, std::string, int64_t>;

  void add_missing_symbols(binary::ElfFile& file, const std::string& path);

  Host& host_;
  binary::SymbolSearch symbol_search_;
  trace::Omissions& omissions_;
  arch::PlanCache plans_{DiskCache::usual_folder("plans")};
  std::map<FileIdentity, std::unique_ptr<Module>> files_;
};

} // namespace tracer::recorder
