#include "analysis/functions.h"

#include "analysis/late_names.h"
#include "binary/source_lines.h"
#include "binary/symbol_file.h"
#include "utils/error.h"
#include "utils/text.h"

#include <re2/re2.h>

namespace tracer::analysis {
namespace {

using trace::FunctionId;
using trace::FunctionKind;

std::string demangle_without_hashes(const std::string& symbol) {
  static const RE2 hashes(R"(::h[0-9a-f]{16}\b|\[[0-9a-f]{8,16}\])");
  std::string name = binary::demangle(symbol, binary::Demangle::full);
  RE2::GlobalReplace(&name, hashes, "");
  return name;
}

bool has_library(const trace::FunctionInfo& function) {
  return function.kind == FunctionKind::library_call && !function.library.empty();
}

} // namespace

Functions::Functions(const trace::Catalog& catalog, const NamingOptions& options, bool needs_sources)
    : catalog_(catalog), library_names_(options.library_names), sources_(catalog.functions.size()) {
  names_.reserve(catalog.functions.size());
  renamed_ = name_stripped_functions(catalog, {options.symbol_paths, options.sysroot}, warnings_);
  for (FunctionId id = 0; id < catalog.functions.size(); ++id) names_.push_back(make_name(info(id), options));
  if (needs_sources || options.source_lines) find_sources(options);
}

std::string Functions::make_name(const trace::FunctionInfo& function, const NamingOptions& options) const {
  if (function.symbol.empty()) {
    const std::string_view module = file_name(catalog_.modules[function.module].path);
    return module.empty() ? "<unknown>" : fmt::format("<{}+{:#x}>", module, function.address);
  }
  if (function.pseudo == trace::PseudoKind::probe)
    return std::string(shown_pseudo_name(function.pseudo, function.symbol));
  std::string name = options.across_builds && options.demangle != binary::Demangle::simple
                         ? demangle_without_hashes(function.symbol)
                         : binary::demangle(function.symbol, options.demangle);
  if (library_names_ && has_library(function)) name.append("@").append(file_name(function.library));
  return name;
}

void Functions::find_sources(const NamingOptions& options) {
  std::vector<Unlocated> missing(catalog_.modules.size());
  for (FunctionId id = 0; id < size(); ++id) {
    sources_[id] = {info(id).source_file, info(id).source_line};
    if (info(id).source_file.empty() && info(id).kind == FunctionKind::ordinary)
      missing[info(id).module].functions.push_back(id);
  }
  if (options.source_lines) {
    call_lines_.resize(catalog_.call_sites.size());
    for (const trace::CallSite& site : catalog_.call_sites)
      if (site.address != 0) missing[site.module].calls.push_back(site);
  }
  for (size_t index = 0; index < missing.size(); ++index) {
    const trace::Module& module = catalog_.modules[index];
    try {
      const bool is_wanted = !missing[index].functions.empty() || !missing[index].calls.empty();
      if (is_wanted && !module.path.empty()) read_sources(module, missing[index], options);
    } catch (const Error& error) {
      const char* part = missing[index].functions.empty() ? "the calls in " : "";
      warnings_.push_back(fmt::format("no source lines for {}{}: {}", part, module.path, error.what()));
    }
  }
}

void Functions::read_sources(const trace::Module& module, const Unlocated& wanted,
                             const NamingOptions& options) {
  const auto& [functions, calls] = wanted;
  const auto found = binary::find_debug_file({module.path, module.build_id, module.checksums},
                                             {options.symbol_paths, options.sysroot});
  if (!found.refusals.empty()) fail("{}", join(found.refusals, "; "));
  if (!found.file)
    fail("found no debug information; build it with -g, or name a copy that has it with --with-syms");
  std::vector<binary::AddressRange> ranges;
  ranges.reserve(functions.size());
  for (const FunctionId id : functions)
    ranges.push_back({info(id).address, info(id).address + info(id).size});
  binary::SourceLines dwarf(found.file->path());
  const std::vector<binary::SourceLine> lines = dwarf.find(ranges);
  for (size_t i = 0; i < functions.size(); ++i)
    sources_[functions[i]] = {std::string(lines[i].file), lines[i].line};

  ranges.clear();
  for (const trace::CallSite& site : calls) ranges.push_back({site.address, site.address + 1});
  const std::vector<binary::SourceLine> found_calls = dwarf.find_calls(ranges);
  for (size_t i = 0; i < calls.size(); ++i)
    if (!found_calls[i].file.empty())
      call_lines_[calls[i].id] = fmt::format("{}:{}", found_calls[i].file, found_calls[i].line);
}

std::string Functions::source_line(FunctionId id) const {
  return source(id).file.empty() ? "" : fmt::format("{}:{}", source(id).file, source(id).line);
}

std::string_view Functions::module_name(FunctionId id) const {
  if (is_event(id)) return "[event]";
  const std::string& path = has_library(info(id)) ? info(id).library : catalog_.modules[info(id).module].path;
  return path.empty() ? "[unknown]" : file_name(path);
}

select::FunctionFacts Functions::facts(FunctionId id) const {
  const trace::FunctionInfo& function = info(id);
  std::string_view plain_name = name(id);
  if (library_names_ && has_library(function) && !function.symbol.empty())
    plain_name.remove_suffix(1 + file_name(function.library).size());
  return {.name = plain_name,
          .symbol = function.symbol,
          .kind = function.kind,
          .pseudo = function.pseudo,
          .module = catalog_.modules[function.module].path,
          .library = function.library,
          .source_file = source(id).file,
          .size = function.size};
}

} // namespace tracer::analysis
