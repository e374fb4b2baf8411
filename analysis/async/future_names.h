// What --async calls futures and their awaits.
#pragma once

#include "analysis/async/await_lines.h"
#include "analysis/trace_view.h"
#include "trace/writer.h"

#include <unordered_map>

namespace tracer::analysis {

class FutureNames {
public:
  /// `functions` starts as the view's. It gets the futures' names and a pseudo function for each await, and
  /// `writer` as many functions.
  FutureNames(const TraceView& view, std::vector<trace::FunctionInfo>& functions, trace::Writer& writer);

  binary::FutureRole role_of(trace::FunctionId function) const { return roles_[function]; }
  /// True also for the functions that make or destroy a future under its name. Their calls are hidden.
  bool is_future(trace::FunctionId function) const { return functions_[function].is_future; }

  /// Tells that the function has polled a future.
  void add_future(trace::FunctionId poll, std::optional<int32_t> state_offset);
  // These two are for such a function.
  const std::string& name_of(trace::FunctionId poll) const { return futures_.at(poll).name; }
  /// The pseudo function for the await at which it waits in this state, which may be unknown.
  trace::FunctionId await_in(trace::FunctionId poll, std::optional<uint8_t> state);
  /// As in `at main.rs:7`. Empty if its line is unknown.
  std::string_view place_of(trace::FunctionId await) const;

  /// Why the lines of awaits are missing.
  std::vector<std::string> warnings() const { return lines_.warnings(); }

private:
  struct FutureKind {
    std::string name;
    std::optional<int32_t> state_offset;
    std::optional<std::map<uint8_t, SourceLocation>> lines = {};
    std::map<std::optional<uint8_t>, trace::FunctionId> awaits = {};
  };

  void find_makers();
  std::string rust_name_of(trace::FunctionId poll);
  trace::FunctionId add_await(const std::string& label, const SourceLocation& line);

  const TraceView& view_;
  std::vector<trace::FunctionInfo>& functions_;
  trace::Writer& writer_;
  AwaitLines lines_;
  std::vector<binary::FutureRole> roles_;                                 ///< By function.
  std::unordered_multimap<std::string, trace::FunctionId> by_plain_name_; ///< Only if there is Rust.
  std::unordered_map<trace::FunctionId, FutureKind> futures_;
};

} // namespace tracer::analysis
