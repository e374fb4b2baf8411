#pragma once

#include "analysis/trace_view.h"
#include "views/tui/line.h"

namespace tracer::views::tui {

/// The warnings, and then what `info` and `info --task` print, wrapped to `width`.
std::vector<Line> describe_trace(const analysis::TraceView& view, const std::vector<std::string>& deadlocks,
                                 const std::vector<std::string>& warnings, size_t width);

} // namespace tracer::views::tui
