#pragma once

#include "analysis/call_graph.h"
#include "analysis/runs/significance.h"

namespace tracer::analysis {

/// What each path of calls cost in each run, by time on the CPU. A recursive call belongs to the path of the
/// outermost one, so no function is on a path twice. Events are on none.
class PathTimes {
public:
  struct Cost {
    uint64_t calls = 0;
    uint64_t self = 0;
    uint64_t total = 0;
  };

  /// Reads the whole view.
  explicit PathTimes(TraceView& view);

  /// It has the paths, and no numbers.
  const CallGraph& graph() const { return graph_; }
  const Functions& functions() const { return functions_; }
  const std::string& name(NodeId node) const { return functions_.name(graph_[node].function); }
  size_t runs() const { return runs_.size(); }
  Samples samples(NodeId node, uint64_t Cost::*part) const;

private:
  const Functions& functions_;
  CallGraph graph_;
  std::vector<std::vector<Cost>> runs_; ///< Each by node, up to the last that existed then.
};

} // namespace tracer::analysis
