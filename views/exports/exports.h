// The formats of `tracer dump`. Each reads the whole view, in memory that doesn't grow with the number of
// calls. To add one, define it in a file of this folder, and list it in cmds/dump.cpp.
#pragma once

#include "analysis/trace_view.h"
#include "utils/output.h"

namespace tracer::views {

// Every call, one thread after another.
void write_raw_events(analysis::TraceView& view, Output& out);
void write_json_lines(analysis::TraceView& view, Output& out);
void write_chrome(analysis::TraceView& view, Output& out);
void write_perfetto(analysis::TraceView& view, Output& out);
void write_speedscope(analysis::TraceView& view, Output& out);

// Merged by path.
/// Counts in samples of `sample_time` nanoseconds.
void write_folded_stacks(analysis::TraceView& view, Output& out, uint64_t sample_time);
void write_flame_graph_svg(analysis::TraceView& view, Output& out);

// Merged by caller and callee.
void write_callgrind(analysis::TraceView& view, Output& out);
void write_graphviz(analysis::TraceView& view, Output& out);
void write_mermaid(analysis::TraceView& view, Output& out);

} // namespace tracer::views
