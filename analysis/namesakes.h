#pragma once

#include "analysis/trace_view.h"

namespace tracer::analysis {

/// By id, the first function that looks the same to the user: it has the same name and, with --srcline, the
/// same source line. Functions that share one are one row of a report, and one node of a graph.
std::vector<trace::FunctionId> first_namesakes(const TraceView& view);

} // namespace tracer::analysis
