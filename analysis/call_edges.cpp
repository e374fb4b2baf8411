#include "analysis/call_edges.h"

#include "analysis/call_graph.h"

namespace tracer::analysis {
namespace {

/// Counts in a graph of two levels: every caller is a child of the root, with its callees beneath it.
class EdgeCounter {
public:
  explicit EdgeCounter(const TraceView& view)
      : canonical_ids_(canonical_ids(view)), open_calls_(canonical_ids_.size()) {}

  void enter(const Call& call) {
    const trace::FunctionId function = canonical_ids_[call.function];
    ++open_calls_[function];
    const NodeId edge = graph_.child(stack_.back().node, function);
    stack_.push_back({graph_.child(CallGraph::root, function), edge});
  }

  void leave(const Call& call) {
    const uint64_t time = --open_calls_[canonical_ids_[call.function]] == 0 ? call.duration() : 0;
    graph_.count(stack_.back().node, call.is_new(), time, call.self_time());
    graph_.count(stack_.back().edge, call.is_new(), time, 0);
    stack_.pop_back();
  }

  CallEdges edges() const {
    CallEdges result{.outermost = edges_from(no_caller_), .functions = {}};
    for (const NodeId id : graph_.children(CallGraph::root)) {
      if (id == no_caller_) continue;
      const GraphNode& node = graph_[id];
      result.functions.push_back(
          {node.function, node.calls, node.total_time, node.self_time, edges_from(id)});
      result.total_time += node.self_time;
    }
    return result;
  }

private:
  struct Frame {
    NodeId node;
    NodeId edge; ///< That led to it.
  };

  std::vector<CallEdge> edges_from(NodeId caller) const {
    std::vector<CallEdge> edges;
    for (const NodeId id : graph_.children(caller))
      edges.push_back({graph_[id].function, graph_[id].calls, graph_[id].total_time});
    return edges;
  }

  std::vector<trace::FunctionId> canonical_ids_;
  std::vector<uint32_t> open_calls_; ///< By function.
  CallGraph graph_;
  NodeId no_caller_ = graph_.child(CallGraph::root, UINT32_MAX);
  std::vector<Frame> stack_ = {{no_caller_, CallGraph::root}};
};

} // namespace

CallEdges gather_call_edges(TraceView& view) {
  EdgeCounter counter(view);
  walk_by_thread(view, counter);
  return counter.edges();
}

} // namespace tracer::analysis
