#pragma once

#include "analysis/trace_view.h"

namespace tracer::views::tui {

/// Finds a function's source for the user's editor. It reads debug information only once it is asked.
class SourceEditor {
public:
  explicit SourceEditor(const analysis::TraceView& view) : view_(view) {}

  /// The shell command that opens it. Fails with the cause and the cure.
  std::string command_for(trace::FunctionId function);

private:
  const analysis::TraceView& view_;
  std::optional<analysis::Functions> located_;
};

} // namespace tracer::views::tui
