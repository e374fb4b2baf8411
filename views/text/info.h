// The text of `tracer info`.
#pragma once

#include "analysis/trace_view.h"
#include "utils/output.h"

namespace tracer::views {

void print_info(const analysis::TraceView& view, Output& out);
/// The threads in the order that they started, with child processes indented.
void print_tasks(const analysis::TraceView& view, Output& out);
/// The functions that the trace names, by module.
void print_symbols(const analysis::TraceView& view, Output& out);

} // namespace tracer::views
