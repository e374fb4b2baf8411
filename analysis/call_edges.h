// Who calls whom, with one node for each function. Its memory doesn't grow with the number of paths.
#pragma once

#include "analysis/trace_view.h"

namespace tracer::analysis {

struct CallEdge {
  trace::FunctionId callee = 0;
  uint64_t calls = 0;
  /// Leaves out calls made while the callee was already open, so the edges into it add up to its total.
  uint64_t time = 0;
};

struct FunctionNode {
  trace::FunctionId function = 0; ///< A canonical id.
  uint64_t calls = 0;
  uint64_t total_time = 0;
  uint64_t self_time = 0;
  std::vector<CallEdge> callees = {};
};

/// Functions and edges are in the order of their first calls.
struct CallEdges {
  std::vector<CallEdge> outermost; ///< The calls that have no caller.
  std::vector<FunctionNode> functions;
  uint64_t total_time = 0;
};

/// Reads the whole view.
CallEdges gather_call_edges(TraceView& view);

} // namespace tracer::analysis
