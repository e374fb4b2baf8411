// The input of flamegraph.pl and its relatives: `main;parse;read 1500` on each line.

#include "analysis/call_graph.h"
#include "utils/terminal.h"
#include "utils/units.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"
#include "views/exports/numbers.h"

namespace tracer::views {
namespace {

using analysis::CallGraph;
using analysis::NodeId;

/// Each line spells out its whole stack, so a million frames would take terabytes.
constexpr uint32_t deepest_stack = 10'000;

/// Semicolons separate the frames, a number after a space is a count, and `#` starts a comment.
std::string frame_name(std::string_view label) {
  const std::string text = printable(label);
  const size_t before_number = text.find_last_not_of("0123456789.");
  std::string name;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ';' || (text[i] == ' ' && (i == before_number || i == 0)) || (text[i] == '#' && i == 0))
      name += fmt::format("\\x{:02x}", static_cast<int>(text[i]));
    else
      name += text[i];
  }
  return name;
}

/// What rounding takes from the callees goes to their caller, so that totals are right to within a sample.
/// The time of waits and gaps that a filter hides goes to nobody.
uint64_t own_samples(const CallGraph& graph, NodeId node, uint64_t sample_time) {
  uint64_t time = graph[node].self_time;
  uint64_t callees_samples = 0;
  for (NodeId child = graph[node].first_child; child; child = graph[child].next_sibling) {
    time += graph[child].total_time;
    callees_samples += graph[child].total_time / sample_time;
  }
  return time / sample_time - callees_samples;
}

} // namespace

void write_folded_stacks(analysis::TraceView& view, Output& out, uint64_t sample_time) {
  CallGraph graph = build_call_graph(view);
  if (!view.catalog().has_times()) graph.weigh_by_calls();
  FunctionTexts names(view, [&view](auto function) { return frame_name(function_label(view, function)); });
  std::string stack;
  std::vector<size_t> stack_sizes = {0}; // By depth.
  bool was_cut = false;
  graph.walk(CallGraph::root, [&](NodeId id) {
    if (id == CallGraph::root) return true;
    const analysis::GraphNode& node = graph[id];
    stack_sizes.resize(node.depth);
    stack.resize(stack_sizes.back());
    if (node.depth > 1) stack += ';';
    stack += names[node.function];
    stack_sizes.push_back(stack.size());

    const bool is_cut = node.depth == deepest_stack && node.first_child;
    was_cut |= is_cut;
    if (const uint64_t samples =
            is_cut ? node.total_time / sample_time : own_samples(graph, id, sample_time)) {
      out.write(stack);
      out.put(' ');
      write_number(out, samples);
      out.put('\n');
    }
    return !is_cut;
  });
  if (was_cut)
    warn("stacks are cut at {} frames; the last frame has the time of those below it",
         format_count(deepest_stack));
}

} // namespace tracer::views
