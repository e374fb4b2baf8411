// Gives functions and modules their ids. Each goes into the trace when it is first needed.
#pragma once

#include "binary/symbol_file.h"
#include "recorder/modules/module.h"
#include "recorder/modules/runtime_filter.h"
#include "trace/omissions.h"

#include <map>
#include <set>

namespace tracer::recorder {

/// A function's name as the user sees it.
std::string display_name(std::string_view symbol, uint64_t address);

class FunctionRegistry {
public:
  /// `search` says where the source lines for -L are.
  FunctionRegistry(trace::Writer& writer, trace::Omissions& omissions, select::Selection& selection,
                   binary::SymbolSearch search)
      : writer_(writer), omissions_(omissions), selection_(selection), symbol_search_(std::move(search)) {}

  /// Lists it in the trace.
  trace::ModuleId module_id(const Module* module);

  /// `module` is null for code that is in no file, and `address` is then the run-time address.
  trace::FunctionId function(const Module* module, uint64_t address);
  /// `provider` is null if that is unknown.
  trace::FunctionId library_call(const Module& caller, const binary::Import& import, const Module* provider);
  // What the runtime is to do at those two. Neither lists the function in the trace.
  abi::SiteActions actions_of(const Module* module, uint64_t address);
  abi::SiteActions actions_of(const Module& caller, const binary::Import& import, const Module* provider);
  bool runtime_filters() const { return runtime_filters_; }
  bool runtime_drops_calls() const { return drops_calls(selection_); }

  /// A pseudo function.
  trace::FunctionId event(trace::PseudoKind kind, std::string_view label = {});
  size_t function_count() const { return names_.size() - events_.size(); }
  size_t event_count() const { return events_.size(); }
  bool has_event(trace::PseudoKind kind, std::string_view label) const {
    return events_.contains(pseudo_name(kind, label));
  }
  bool is_event(trace::FunctionId function) const { return pseudo_kind(function) != trace::PseudoKind::none; }
  trace::PseudoKind pseudo_kind(trace::FunctionId function) const { return names_[function].pseudo; }

  /// As the user sees it.
  std::string name_of(trace::FunctionId function) const;

  /// Reports each function once.
  void note_missing_exits(trace::FunctionId function, std::string_view cause, std::string_view cure);

private:
  struct ModuleEntry {
    trace::ModuleId id;
    std::unordered_map<uint64_t, trace::FunctionId> functions;
    std::optional<std::unordered_map<uint64_t, std::string>> source_files; ///< Read only for -L.
  };

  struct Name {
    std::string symbol; ///< A copy, since a library's file may be overwritten once it is unloaded.
    uint64_t address;
    trace::PseudoKind pseudo;
  };

  ModuleEntry& entry_of(const Module* module);
  trace::FunctionId add_function(const Module* module, uint64_t address, select::FunctionFacts facts);
  select::FunctionFacts with_name_and_place(select::FunctionFacts facts, const Module* module,
                                            uint64_t address);
  std::string_view source_file(const Module& module, uint64_t address);

  trace::Writer& writer_;
  trace::Omissions& omissions_;
  select::Selection& selection_;
  binary::SymbolSearch symbol_search_;
  bool runtime_filters_ = filter_for_runtime(selection_).is_used;
  std::string last_name_;
  std::unordered_map<const Module*, ModuleEntry> modules_;
  std::vector<Name> names_; ///< By function.
  std::map<std::string, trace::FunctionId> events_;
  std::set<trace::FunctionId> without_exits_;
};

} // namespace tracer::recorder
