// The functions that are in the trace, by their ids. Each goes in when it is first needed.
#pragma once

#include "recorder/stacks/edge.h"
#include "trace/omissions.h"
#include "trace/select/selection.h"

#include <deque>
#include <map>
#include <set>

namespace tracer::recorder {

/// A function's name as the user sees it.
std::string display_name(std::string_view symbol, uint64_t address);

class FunctionTable {
public:
  /// The strings are copies, since a library's file may be overwritten once it is unloaded.
  struct Entry {
    trace::ModuleId module = 0;
    uint64_t address = 0;
    trace::FunctionKind kind = trace::FunctionKind::ordinary;
    trace::PseudoKind pseudo = trace::PseudoKind::none;
    std::string symbol = {}; ///< Empty if it isn't known here.
    std::string library = {};
    uint32_t size = 0;
  };

  FunctionTable(trace::Writer& writer, trace::Omissions& omissions, select::Selection& selection)
      : writer_(writer), selection_(selection), omissions_(omissions) {}

  /// The caller tells the selection of it.
  trace::FunctionId add(Entry entry);
  const Entry& entry(trace::FunctionId function) const { return entries_[function]; }

  /// A pseudo function.
  trace::FunctionId event(trace::PseudoKind kind, std::string_view label = {});
  /// With `is_outer`, it shows only under --kernel-full.
  trace::FunctionId kernel_function(uint64_t address, std::string_view name, bool is_outer);
  size_t function_count() const { return function_count_; }
  size_t event_count() const { return events_.size(); }
  /// The pseudo functions and the kernel's, which the planner knows nothing of.
  std::vector<Entry> entries_without_file() const;
  static select::FunctionFacts facts_without_file(const Entry& entry);
  bool has_event(trace::PseudoKind kind, std::string_view label) const {
    return events_.contains(pseudo_name(kind, label));
  }
  bool is_event(trace::FunctionId function) const { return pseudo_kind(function) != trace::PseudoKind::none; }
  trace::PseudoKind pseudo_kind(trace::FunctionId function) const { return entries_[function].pseudo; }

  /// Whether the options ask where this edge's calls come from, and its return address tells that.
  bool wants_call_site(const Edge& edge) const;
  /// For `Edge::call_site`. `return_address` is at link time.
  uint32_t call_site(trace::ModuleId module, uint64_t return_address);

  /// As the user sees it.
  std::string name_of(trace::FunctionId function) const;

  /// Reports each function once.
  void note_missing_exits(trace::FunctionId function, std::string_view cause, std::string_view cure);

protected:
  trace::Writer& writer_;
  select::Selection& selection_;

private:
  trace::Omissions& omissions_;
  std::deque<Entry> entries_;
  size_t function_count_ = 0;
  std::map<std::string, trace::FunctionId> events_;
  std::map<std::pair<uint64_t, bool>, trace::FunctionId> kernel_functions_;
  std::set<trace::FunctionId> without_exits_;
};

} // namespace tracer::recorder
