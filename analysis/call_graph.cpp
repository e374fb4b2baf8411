#include "analysis/call_graph.h"

#include "trace/futures.h"
#include "utils/error.h"
#include "utils/units.h"

#include <algorithm>

namespace tracer::analysis {
namespace {

struct SamplingGraphBuilder {
  void enter(const Call& call) { builder.enter(call); }

  void leave(const Call& call) {
    const uint64_t total = call.duration();
    const uint64_t self = call.self_time();
    if (call.is_sample())
      graph.add_samples(builder.innermost(call.thread), {1, {total, total, total}, {self, self, self}});
    builder.leave(call);
  }

  void values(const Call& call, trace::StoredValues stored) {
    if (const auto future = trace::FutureSummary::decode(stored))
      graph.add_samples(builder.innermost(call.thread), {0, {}, {}, future->polls, future->busy_time});
  }

  GraphBuilder& builder;
  CallGraph& graph;
};

} // namespace

void CallGraph::add_samples(NodeId node, const NodeSamples& more) {
  if (more.count == 0 && more.polls == 0) return;
  if (node >= samples_.size()) samples_.resize(size());
  samples_[node].count += more.count;
  samples_[node].total.add(more.total);
  samples_[node].self.add(more.self);
  samples_[node].polls += more.polls;
  samples_[node].busy_time += more.busy_time;
}

std::vector<NodeId> CallGraph::children(NodeId node) const {
  std::vector<NodeId> found;
  for (NodeId next = nodes_[node].first_child; next; next = nodes_[next].next_sibling) found.push_back(next);
  return found;
}

std::vector<NodeId> CallGraph::path_to(NodeId node) const {
  std::vector<NodeId> path(nodes_[node].depth);
  for (; node != root; node = nodes_[node].parent) path[nodes_[node].depth - 1] = node;
  return path;
}

NodeId CallGraph::add_child(NodeId parent, trace::FunctionId function, size_t slot) {
  if (size() > max_paths)
    fail("the trace has over {} different paths of calls; show fewer with -D, -t or -F",
         format_count(max_paths));
  const auto added = static_cast<NodeId>(size());
  nodes_.push_back({.function = function, .depth = nodes_[parent].depth + 1, .parent = parent});
  link_to_parent(added);
  slots_[slot] = added;
  if (2 * size() > slots_.size()) {
    slots_.assign(size_t{1} << ++slot_bits_, 0);
    for (NodeId node = 1; node < size(); ++node)
      slots_[find_slot(nodes_[node].parent, nodes_[node].function)] = node;
  }
  return added;
}

void CallGraph::link_to_parent(NodeId node) {
  GraphNode& parent = nodes_[nodes_[node].parent];
  (parent.last_child ? nodes_[parent.last_child].next_sibling : parent.first_child) = node;
  parent.last_child = node;
  nodes_[node].next_sibling = 0;
}

void CallGraph::weigh_by_calls() {
  for (GraphNode& node : nodes_) node.total_time = node.self_time = node.depth == 0 ? 0 : node.calls;
  for (size_t node = size() - 1; node != root; --node)
    nodes_[nodes_[node].parent].total_time += nodes_[node].total_time;
}

void CallGraph::sort_children(const Order& comes_before) {
  for (NodeId parent = root; parent < size(); ++parent) {
    if (nodes_[parent].first_child == nodes_[parent].last_child) continue;
    std::vector<NodeId> sorted = children(parent);
    std::ranges::stable_sort(sorted, [&](NodeId a, NodeId b) { return comes_before(nodes_[a], nodes_[b]); });
    nodes_[parent].last_child = 0;
    for (const NodeId node : sorted) link_to_parent(node);
  }
}

CallGraph build_call_graph(TraceView& view, bool with_samples) {
  CallGraph graph;
  GraphBuilder builder(view, graph);
  SamplingGraphBuilder sampler{builder, graph};
  with_samples ? walk_by_thread(view, sampler) : walk_by_thread(view, builder);
  return graph;
}

std::vector<NodeId> outermost_nodes(const CallGraph& graph, const std::vector<bool>& chosen) {
  std::vector<NodeId> found;
  graph.walk(CallGraph::root, [&](NodeId node) {
    const bool is_chosen = node != CallGraph::root && chosen[graph[node].function];
    if (is_chosen) found.push_back(node);
    return !is_chosen;
  });
  std::ranges::sort(found);
  return found;
}

CallGraph merge_callees(const CallGraph& graph, const std::vector<NodeId>& tops) {
  CallGraph merged;
  std::vector<NodeId> path = {CallGraph::root}; // In `merged`.
  for (const NodeId top : tops) {
    graph.walk(top, [&](NodeId id) {
      const GraphNode& node = graph[id];
      path.resize(1 + node.depth - graph[top].depth);
      path.push_back(merged.child(path.back(), node.function));
      merged.count(path.back(), node.calls, node.total_time, node.self_time);
      merged.add_samples(path.back(), graph.samples(id));
      return true;
    });
  }
  return merged;
}

CallGraph merge_callers(const CallGraph& graph, const std::vector<NodeId>& tops) {
  CallGraph merged;
  for (const NodeId top : tops) {
    NodeId copy = CallGraph::root;
    for (NodeId node = top; node != CallGraph::root; node = graph[node].parent) {
      copy = merged.child(copy, graph[node].function);
      merged.count(copy, graph[top].calls, graph[top].total_time, graph[top].self_time);
    }
  }
  return merged;
}

} // namespace tracer::analysis
