#include "views/web/page_data.h"

#include "utils/units.h"

#include <algorithm>
#include <numeric>

namespace tracer::views::web {
namespace {

using analysis::CallGraph;
using analysis::NodeId;

struct Numbers {
  uint64_t calls = 0;
  uint64_t total_time = 0;
  uint64_t self_time = 0;
};

struct JointGraph {
  CallGraph shape;                             ///< Its functions are indexes in the page's list.
  std::vector<std::array<Numbers, 2>> numbers; ///< By node and subject.
};

JointGraph join_graphs(const Subjects& subjects, const FunctionList& functions) {
  JointGraph joint;
  for (size_t subject = 0; subject < subjects.size(); ++subject) {
    const CallGraph& graph = subjects[subject].profile.graph();
    std::vector<NodeId> copies(graph.size(), CallGraph::root);
    for (NodeId id = 0; id < graph.size(); ++id) {
      const analysis::GraphNode& node = graph[id];
      if (id != CallGraph::root)
        copies[id] = joint.shape.child(copies[node.parent], functions.index_of(subject, node.function));
      joint.numbers.resize(joint.shape.size());
      Numbers& sum = joint.numbers[copies[id]][subject];
      sum = {sum.calls + node.calls, sum.total_time + node.total_time, sum.self_time + node.self_time};
    }
  }
  return joint;
}

/// In the order of their ids. A parent has no less time than its child and a lower id, so it is among them.
std::vector<NodeId> heaviest_nodes(const JointGraph& joint, size_t count) {
  std::vector<NodeId> nodes(joint.shape.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  if (nodes.size() <= count) return nodes;
  const auto weight = [&](NodeId id) {
    return joint.numbers[id][0].total_time + joint.numbers[id][1].total_time;
  };
  std::nth_element(
      nodes.begin(), nodes.begin() + static_cast<ptrdiff_t>(count), nodes.end(),
      [&](NodeId a, NodeId b) { return weight(a) != weight(b) ? weight(a) > weight(b) : a < b; });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

} // namespace

void write_graph(Output& out, const Subjects& subjects, const FunctionList& functions, size_t limit,
                 Notes& notes) {
  const JointGraph joint = join_graphs(subjects, functions);
  const std::vector<NodeId> nodes = heaviest_nodes(joint, limit);
  out.put('[');
  for (auto id = nodes.begin(); id != nodes.end(); ++id) {
    const analysis::GraphNode& node = joint.shape[*id];
    out.print("{}{},{}", id == nodes.begin() ? "" : ",",
              id - std::lower_bound(nodes.begin(), id, node.parent), node.function);
    for (const Numbers& numbers : joint.numbers[*id])
      out.print(",{},{},{}", numbers.calls, numbers.total_time, numbers.self_time);
  }
  out.put(']');
  if (nodes.size() < joint.shape.size())
    notes.push_back(
        fmt::format("In the flame graphs, the {} with the least time are merged into their callers. "
                    "`-F FUNC` shows those beneath a function.",
                    format_count(joint.shape.size() - nodes.size(), "path")));
}

} // namespace tracer::views::web
