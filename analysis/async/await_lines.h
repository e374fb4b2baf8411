// Where the awaits of a poll function are in the source. As with --srcline, the debug information is read
// when the trace is, so it costs the recording nothing.
#pragma once

#include "analysis/trace_view.h"
#include "binary/futures.h"

#include <map>

namespace tracer::analysis {

class AwaitLines {
public:
  explicit AwaitLines(const TraceView& view);
  ~AwaitLines();

  /// Such as `{async_fn#0}`. Empty if unknown.
  std::string_view name_in_dwarf(trace::FunctionId function);
  /// By state. It lacks those that are unknown.
  std::map<uint8_t, SourceLocation> find(trace::FunctionId poll, int32_t state_offset);

  /// For each module whose lines were asked for in vain.
  std::vector<std::string> warnings() const;

private:
  class ModuleReader;

  ModuleReader& reader_for(trace::FunctionId function);

  const TraceView& view_;
  std::map<trace::ModuleId, std::unique_ptr<ModuleReader>> modules_;
  std::map<trace::ModuleId, std::string> faults_;
};

} // namespace tracer::analysis
