#pragma once

#include "binary/demangle.h"
#include "trace/select/selection.h"
#include "trace/source.h"

namespace tracer::analysis {

struct NamingOptions {
  binary::Demangle demangle = binary::Demangle::simple;
  bool library_names = false; ///< `puts@libc.so.6`.
  bool source_lines = false;
  bool across_builds = false;                 ///< Leave out what changes from build to build: Rust's hashes.
  std::vector<std::string> symbol_paths = {}; ///< Where else to look for symbols and debug information.
  std::string sysroot = {};
};

struct SourceLocation {
  std::string file; ///< Empty if unknown.
  uint32_t line = 0;
};

/// What to call each function of a trace. The text comes from the traced program: escape it for its medium.
class Functions {
public:
  /// Looks up source locations only if `options.source_lines` or `needs_sources`.
  Functions(const trace::Catalog& catalog, const NamingOptions& options, bool needs_sources);

  size_t size() const { return names_.size(); }
  /// As in the catalog, but with the symbol, address and size that were found for a stripped module.
  const trace::FunctionInfo& info(trace::FunctionId id) const {
    return renamed_.empty() ? catalog_.functions[id] : renamed_[id];
  }
  /// Several functions may share one: overloads, instances of a template, static functions.
  const std::string& name(trace::FunctionId id) const { return names_[id]; }
  const SourceLocation& source(trace::FunctionId id) const { return sources_[id]; }
  /// `file:line`, or nothing.
  std::string source_line(trace::FunctionId id) const;
  /// The same for a `trace::CallSite`, with `NamingOptions::source_lines`. Any id will do.
  std::string_view call_line(uint64_t id) const {
    return id < call_lines_.size() ? std::string_view(call_lines_[id]) : "";
  }
  /// The file name of the program or library that holds its code.
  std::string_view module_name(trace::FunctionId id) const;
  /// Whether it is a pseudo function, such as `linux:schedule`.
  bool is_event(trace::FunctionId id) const { return info(id).kind == trace::FunctionKind::event; }
  /// `none` for real functions too.
  trace::PseudoTime pseudo_time(trace::FunctionId id) const { return describe(info(id).pseudo).time; }
  select::FunctionFacts facts(trace::FunctionId id) const;

  /// Why names or source locations are missing.
  const std::vector<std::string>& warnings() const { return warnings_; }

private:
  struct Unlocated {
    std::vector<trace::FunctionId> functions;
    std::vector<trace::CallSite> calls;
  };

  std::string make_name(const trace::FunctionInfo& function, const NamingOptions& options) const;
  void find_sources(const NamingOptions& options);
  void read_sources(const trace::Module& module, const Unlocated& wanted, const NamingOptions& options);

  const trace::Catalog& catalog_;
  std::vector<trace::FunctionInfo> renamed_; ///< Empty unless symbols were found that the trace lacks.
  bool library_names_;
  std::vector<std::string> names_;
  std::vector<SourceLocation> sources_;
  std::vector<std::string> call_lines_;
  std::vector<std::string> warnings_;
};

} // namespace tracer::analysis
