#include "cmds/doctor/module_checks.h"

#include "arch/backend.h"
#include "binary/demangle.h"
#include "binary/libraries.h"
#include "recorder/modules/coverage.h"
#include "utils/text.h"
#include "utils/units.h"

#include <algorithm>
#include <map>

namespace tracer::cmds::doctor {
namespace {

using binary::ElfFile;

constexpr std::string_view how_to_instrument = "-pg (Rust: `tracer cargo`, or -Z instrument-mcount)";

std::string examples_of(const std::vector<std::string_view>& symbols) {
  constexpr size_t most = 3;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(symbols.size(), most); i++)
    names.push_back(binary::demangle(symbols[i], binary::Demangle::simple));
  return join(names, ", ") + (symbols.size() > most ? ", ..." : "");
}

void check_symbols(ElfFile& file, const binary::SymbolSearch& search, Findings& findings) {
  const binary::ModuleIdentity identity{file.path(), file.build_id()};
  std::string source = "its own";
  if (!file.has_symbol_table()) {
    binary::SymbolFile found = binary::find_symbol_file(identity, search);
    const std::string path = found.move_to(file);
    if (path.empty())
      return findings.add(Verdict::limited, "symbols",
                          found.refusals.empty() ? "stripped, so its functions have no names"
                                                 : found.refusals.front(),
                          "name the unstripped copy of this build with --with-syms");
    source = "from " + path;
  }
  if (binary::find_debug_file(identity, search).file)
    findings.add(Verdict::ok, "symbols", source + ", with debug information");
  else
    findings.add(Verdict::limited, "symbols", source + ", but no source lines or types of arguments",
                 "build it with -g");
}

void check_coverage(const ElfFile& file, const std::vector<arch::HookSite>& sites, Findings& findings) {
  if (!file.has_symbol_table())
    return findings.add(Verdict::ok, "instrumentation", format_count(sites.size(), "hook"));
  const recorder::ToolchainCode toolchain(file);
  size_t hooked = 0;
  std::vector<std::string_view> missing;
  for (const binary::Function& function : file.functions()) {
    const auto site = std::ranges::upper_bound(sites, function.address, {}, &arch::HookSite::address);
    if (site != sites.end() && site->address <= function.range().end)
      hooked++;
    else if (!toolchain.contains(function))
      missing.push_back(function.name);
  }
  if (missing.empty())
    return findings.add(Verdict::ok, "instrumentation",
                        fmt::format("{}: all but the toolchain's own", format_count(hooked, "function")));
  findings.add(
      Verdict::limited, "instrumentation",
      fmt::format("only {} of {}. These won't show: {}", format_count(hooked),
                  format_count(hooked + missing.size(), "function"), examples_of(missing)),
      fmt::format("build every source file and static library with {}, or add -P NAME", how_to_instrument));
}

void check_exits(const ElfFile& file, const std::vector<arch::HookSite>& sites, Findings& findings) {
  std::map<std::string_view, std::vector<std::string_view>> by_reason;
  for (const arch::HookSite& site : sites)
    if (!site.reason.empty() && site.hook != abi::Hook::cyg_profile)
      by_reason[site.reason].push_back(file.function_at(site.function).value_or(binary::Function()).name);
  if (by_reason.empty()) findings.add(Verdict::ok, "exits", "every call will have its duration");
  for (const auto& [reason, names] : by_reason)
    findings.add(Verdict::limited, "exits",
                 fmt::format("none for {}{}: {}", format_count(names.size(), "function"),
                             names.front().empty() ? "" : fmt::format(" ({})", examples_of(names)), reason),
                 file.has_symbol_table() ? "" : "give record the unstripped copy with --with-syms");
}

void check_module(ElfFile& file, Verdict without_hooks, const binary::SymbolSearch& search,
                  Findings& findings) {
  check_symbols(file, search, findings);
  if (!file.is_instrumented())
    return findings.add(
        without_hooks, "instrumentation", "none, so its functions won't show",
        fmt::format("build it with {}, or record with -P .@{}", how_to_instrument, file_name(file.path())));
  const std::vector<arch::HookSite> sites = arch::all_hook_sites(file);
  check_coverage(file, sites, findings);
  check_exits(file, sites, findings);
}

bool is_system_library(const ElfFile& library, const std::string& sysroot) {
  std::string_view path = library.path();
  if (path.starts_with(sysroot)) path.remove_prefix(sysroot.size());
  return !library.is_instrumented() && (path.starts_with("/lib") || path.starts_with("/usr/lib"));
}

} // namespace

void check_modules(ElfFile program, const std::string& sysroot, const binary::SymbolSearch& search,
                   Findings& findings) {
  const char* library_path = getenv("LD_LIBRARY_PATH");
  binary::NeededLibraries libraries =
      find_needed_libraries(program, {sysroot, library_path ? library_path : ""});
  const bool may_have_hooks =
      !libraries.missing.empty() || std::ranges::any_of(libraries.found, &ElfFile::is_instrumented);
  check_module(program, may_have_hooks ? Verdict::limited : Verdict::broken, search, findings);

  std::vector<binary::ModuleIdentity> modules{{program.path(), program.build_id()}};
  std::vector<std::string> system_libraries;
  for (const ElfFile& library : libraries.found) {
    modules.push_back({library.path(), library.build_id()});
    if (is_system_library(library, sysroot)) system_libraries.emplace_back(file_name(library.path()));
  }
  for (std::string& refusal : unused_symbol_file_warnings(search, modules))
    findings.add(Verdict::limited, "symbols", std::move(refusal));
  if (!system_libraries.empty())
    findings.add(Verdict::ok, "libraries",
                 "calls into these show, but not their insides: " + join(system_libraries, ", "));
  if (!libraries.missing.empty())
    findings.add(Verdict::limited, "libraries",
                 "not found here, so not examined: " + join(libraries.missing, ", "),
                 "set LD_LIBRARY_PATH, or name a copy of the board's root folder with --sysroot");
  for (ElfFile& library : libraries.found) {
    if (is_system_library(library, sysroot)) continue;
    findings.begin_section(library.path());
    check_module(library, Verdict::limited, search, findings);
  }
}

} // namespace tracer::cmds::doctor
