// Gives the functions of modules their ids, and the modules too.
#pragma once

#include "binary/symbol_file.h"
#include "recorder/modules/function_table.h"
#include "recorder/modules/lock_functions.h"
#include "recorder/modules/runtime_filter.h"

#include <memory_resource>
#include <set>

namespace tracer::recorder {

class FunctionRegistry : public FunctionTable {
public:
  /// `search` says where the source lines are.
  FunctionRegistry(trace::Writer& writer, trace::Omissions& omissions, select::Selection& selection,
                   binary::SymbolSearch search)
      : FunctionTable(writer, omissions, selection), symbol_search_(std::move(search)) {}

  /// Lists it in the trace.
  trace::ModuleId module_id(const Module* module);

  /// `module` is null for code that is in no file, and `address` is then the run-time address.
  trace::FunctionId function(const Module* module, uint64_t address);
  /// `provider` is null if that is unknown.
  trace::FunctionId library_call(const Module& caller, const binary::Import& import, const Module* provider);
  // What the runtime is to do at those two. Neither lists the function in the trace.
  abi::SiteActions actions_of(const Module* module, uint64_t address);
  abi::SiteActions actions_of(const Module& caller, const binary::Import& import, const Module* provider);
  /// Call it before any module is planned.
  void watch_locks() { watches_locks_ = true; }
  /// Nothing unless locks are watched.
  std::optional<LockFunction> lock_function(const Module& module, const arch::ThunkSite& thunk);
  std::optional<LockFunction> lock_function(Module& module, const arch::HookSite& site);
  /// Whether one of its thunks has been found to be such a function's.
  bool has_lock_calls(const Module& module) const { return lock_callers_.contains(&module); }
  bool runtime_filters() const { return runtime_filters_; }
  bool runtime_drops_calls() const { return runtime_drops_calls_; }

  /// With --srcline, writes those of the functions so far, so that they outlast their files.
  void write_source_lines();

  /// Valid until the next call.
  select::FunctionFacts facts_about(trace::FunctionId function);

private:
  struct ModuleEntry {
    trace::ModuleId id;
    binary::ModuleIdentity identity;
    std::pmr::monotonic_buffer_resource memory;
    std::pmr::unordered_map<uint64_t, trace::FunctionId> functions{&memory};
    std::optional<std::unordered_map<uint64_t, std::string>> source_files; ///< Read only for -L.
  };

  ModuleEntry& entry_of(const Module* module);
  trace::FunctionId add_function(const Module* module, uint64_t address, select::FunctionFacts facts);
  select::FunctionFacts with_name_and_place(select::FunctionFacts facts, const Module* module,
                                            uint64_t address);
  std::string_view source_file(const Module& module, uint64_t address);

  binary::SymbolSearch symbol_search_;
  bool runtime_filters_ = filter_for_runtime(selection_).is_used || selection_.uses(select::Actions::reads);
  bool runtime_drops_calls_ = drops_calls(selection_);
  bool watches_locks_ = false;
  std::set<const Module*> lock_callers_;
  std::map<const Module*, std::map<uint64_t, LockFunction>> rust_lock_sites_;
  std::string last_name_;
  std::unordered_map<const Module*, ModuleEntry> modules_;
  std::unordered_map<trace::ModuleId, const Module*> modules_by_id_;
};

} // namespace tracer::recorder
