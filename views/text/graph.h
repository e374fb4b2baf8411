// The text of `tracer graph`.
#pragma once

#include "analysis/call_graph.h"
#include "analysis/statistics.h"
#include "views/text/graph_columns.h"

namespace tracer::views {

struct GraphStyle {
  std::vector<GraphField> fields;
  analysis::CallGraph::Order order; ///< Of siblings and backtraces. May be empty.
};

void print_call_graph(const analysis::TraceView& view, analysis::CallGraph graph, const GraphStyle& style,
                      Output& out, bool color);

/// The backtrace of each of `tops`, and then their merged callees.
void print_function_graph(const analysis::TraceView& view, const analysis::CallGraph& graph,
                          std::vector<analysis::NodeId> tops, const GraphStyle& style, Output& out,
                          bool color);

/// Which process started which processes and threads. `rows` are grouped by thread.
void print_task_graph(const analysis::TraceView& view, const std::vector<analysis::Row>& rows,
                      const GraphStyle& style, Output& out, bool color);

} // namespace tracer::views
