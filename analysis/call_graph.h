// The merged call graph: a tree with one node for each path of calls. Its memory follows the number of paths.
// A path can be a million calls deep, so nothing here recurses, and nor should its users.
#pragma once

#include "analysis/calls.h"
#include "analysis/trace_view.h"

#include <functional>

namespace tracer::analysis {

/// Nodes are numbered in the order of their first calls, so a parent comes before its children.
using NodeId = uint32_t;

struct GraphNode {
  uint64_t calls = 0;
  uint64_t total_time = 0;
  uint64_t self_time = 0;
  trace::FunctionId function = 0; ///< A canonical id. The root has none.
  uint32_t depth = 0;             ///< Zero for the root.
  NodeId parent = 0;
  // The root is no one's child or sibling, so here zero means none.
  NodeId first_child = 0;
  NodeId last_child = 0;
  NodeId next_sibling = 0;
};

/// The times of a node's single calls: see `Call::is_sample`.
struct NodeSamples {
  struct Times {
    uint64_t sum = 0;
    uint64_t min = UINT64_MAX;
    uint64_t max = 0;

    void add(const Times& more) {
      *this = {sum + more.sum, std::min(min, more.min), std::max(max, more.max)};
    }
  };

  uint64_t count = 0;
  Times total;
  Times self;
  uint64_t polls = 0; ///< Of futures, as is the next.
  uint64_t busy_time = 0;
};

class CallGraph {
public:
  /// It stands for the whole program, and has the total time of its children.
  static constexpr NodeId root = 0;

  CallGraph() {
    nodes_.reserve(16); // Reserving only the root's node makes gcc warn, wrongly, of an index out of bounds.
    nodes_.push_back({.calls = 1});
  }
  static constexpr size_t max_paths = 30'000'000;

  size_t size() const { return nodes_.size(); }
  const GraphNode& operator[](NodeId node) const { return nodes_[node]; }
  std::vector<NodeId> children(NodeId node) const;
  /// From the outermost call down to `node`, without the root.
  std::vector<NodeId> path_to(NodeId node) const;

  /// Depth first, from `top` itself. `enter(NodeId)` returns whether to go on to that node's children.
  template <typename Enter>
  void walk(NodeId top, const Enter& enter) const {
    for (NodeId node = top;;) {
      if (enter(node) && nodes_[node].first_child) {
        node = nodes_[node].first_child;
        continue;
      }
      while (node != top && !nodes_[node].next_sibling) node = nodes_[node].parent;
      if (node == top) return;
      node = nodes_[node].next_sibling;
    }
  }

  /// Adds the child if it is new. Fails beyond `max_paths`.
  NodeId child(NodeId parent, trace::FunctionId function) {
    const size_t slot = find_slot(parent, function);
    return slots_[slot] ? slots_[slot] : add_child(parent, function, slot);
  }

  void count(NodeId node, uint64_t calls, uint64_t total_time, uint64_t self_time) {
    GraphNode& counted = nodes_[node];
    counted.calls += calls;
    counted.total_time += total_time;
    counted.self_time += self_time;
    if (counted.parent == root) nodes_[root].total_time += total_time;
  }

  /// There are none unless they were asked for, since they double the graph's memory.
  NodeSamples samples(NodeId node) const { return node < samples_.size() ? samples_[node] : NodeSamples(); }
  void add_samples(NodeId node, const NodeSamples& more);

  /// For a trace that has no times: lets each call take one unit of time.
  void weigh_by_calls();

  using Order = std::function<bool(const GraphNode&, const GraphNode&)>;
  /// Children are otherwise in the order of their first calls. Ids don't change.
  void sort_children(const Order& comes_before);

private:
  size_t find_slot(NodeId parent, trace::FunctionId function) const {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    auto slot =
        static_cast<size_t>(((uint64_t{parent} << 32 | function) * golden_ratio) >> (64 - slot_bits_));
    while (slots_[slot] &&
           (nodes_[slots_[slot]].parent != parent || nodes_[slots_[slot]].function != function))
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }
  NodeId add_child(NodeId parent, trace::FunctionId function, size_t slot);
  void link_to_parent(NodeId node);

  std::vector<GraphNode> nodes_;
  std::vector<NodeSamples> samples_;
  unsigned slot_bits_ = 12;
  std::vector<NodeId> slots_ = std::vector<NodeId>(size_t{1} << slot_bits_); ///< By parent and function.
};

/// A visitor that adds calls to a graph, which can be looked at or copied between any two of them.
/// A call counts when it is left.
class GraphBuilder {
public:
  GraphBuilder(const TraceView& view, CallGraph& graph)
      : graph_(graph), canonical_ids_(canonical_ids(view)), innermost_(view.catalog().threads.size()) {}

  void enter(const Call& call) {
    NodeId& node = innermost_[call.thread];
    node = graph_.child(node, canonical_ids_[call.function]);
  }

  void leave(const Call& call) {
    NodeId& node = innermost_[call.thread];
    graph_.count(node, call.is_new(), call.duration(), call.self_time());
    node = graph_[node].parent;
  }

  NodeId innermost(trace::ThreadId thread) const { return innermost_[thread]; }

private:
  CallGraph& graph_;
  std::vector<trace::FunctionId> canonical_ids_;
  std::vector<NodeId> innermost_; ///< By thread.
};

/// Reads the whole view, and merges its threads.
CallGraph build_call_graph(TraceView& view, bool with_samples = false);

// Below, `chosen` is by function id, as from `TraceView::find_functions`.

/// The nodes of the chosen functions that are not inside another of them, so that no time counts twice.
std::vector<NodeId> outermost_nodes(const CallGraph& graph, const std::vector<bool>& chosen);

/// The subtrees at `tops`, merged by function under a new root.
CallGraph merge_callees(const CallGraph& graph, const std::vector<NodeId>& tops);

/// The paths to `tops`, upside down: a node's children are its callers, and its numbers are those of the tops
/// that were reached that way.
CallGraph merge_callers(const CallGraph& graph, const std::vector<NodeId>& tops);

} // namespace tracer::analysis
