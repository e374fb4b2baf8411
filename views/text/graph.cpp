#include "views/text/graph.h"

#include "utils/text.h"
#include "views/common/labels.h"
#include "views/text/duration_text.h"

#include <algorithm>

namespace tracer::views {
namespace {

using analysis::CallGraph;
using analysis::GraphNode;
using analysis::NodeId;

/// Indenting a million forks would take terabytes, so deeper lines say their depth instead.
constexpr size_t widest_margin = 30'000;

class GraphPrinter {
public:
  GraphPrinter(const analysis::TraceView& view, const GraphStyle& style, Output& out, bool color)
      : view_(view), out_(out), color_(color), columns_(style.fields, GraphColumns::Id::address, out, color),
        labels_(view, [&view](auto function) { return printable(function_label(view, function)); }) {}

  void print_title(std::string_view subject) {
    out_.print("# Function Call Graph for '{}' (session: {:016x})\n", printable(subject),
               view_.catalog().session.start_wall_time);
  }

  void print_backtraces(const CallGraph& graph, const std::vector<NodeId>& tops) {
    out_.write("=============== BACKTRACE ===============\n");
    for (size_t index = 0; index < tops.size(); ++index) {
      out_.print(" backtrace #{}: hit {}, time ", index, graph[tops[index]].calls);
      write_duration(out_, graph[tops[index]].total_time, color_);
      out_.put('\n');
      for (const NodeId id : graph.path_to(tops[index])) {
        const GraphNode& node = graph[id];
        out_.print("   [{}] {} ({:#x})\n", node.depth - 1, labels_[node.function], address_of(node));
      }
      out_.put('\n');
    }
  }

  void print_trees(const CallGraph& graph, const std::vector<NodeId>& tops) {
    out_.write("========== FUNCTION CALL GRAPH ==========\n");
    columns_.write_heading(view_.options().naming.source_lines ? "FUNCTION [SOURCE]" : "FUNCTION");
    for (const NodeId top : tops) {
      print_tree(graph, top);
      out_.put('\n');
    }
  }

private:
  /// A single callee goes straight under its caller. Where there are several, each gets a branch.
  void print_tree(const CallGraph& graph, NodeId top) {
    std::string margin;
    std::vector<size_t> margin_sizes = {0}; // For the node's ancestors, and then for the node.
    graph.walk(top, [&](NodeId id) {
      const GraphNode& node = graph[id];
      const GraphNode& parent = graph[node.parent];
      const bool is_branch = id != top && parent.first_child != parent.last_child;
      margin_sizes.resize(1 + node.depth - graph[top].depth);
      margin.resize(margin_sizes.back());
      if (is_branch && id != parent.first_child) {
        start_line({}, margin, node);
        out_.write(" | \n");
      }
      if (id == CallGraph::root) {
        start_line({.total = node.total_time}, margin, node);
        out_.print("(1) {}\n", printable(program_name(view_.catalog())));
      } else {
        start_line({node.total_time, node.self_time, address_of(node), graph.samples(id)}, margin, node);
        out_.print("{}({}) {}\n", is_branch ? " +-" : "", node.calls, labels_[node.function]);
      }
      if (is_branch) margin += node.next_sibling ? " | " : "   ";
      margin_sizes.push_back(margin.size());
      return true;
    });
  }

  void start_line(const GraphColumns::Values& values, std::string_view margin, const GraphNode& node) {
    columns_.write(values);
    if (margin.size() <= widest_margin)
      out_.write(margin);
    else
      out_.print("[depth {}]", node.depth);
  }

  uint64_t address_of(const GraphNode& node) const { return view_.functions().info(node.function).address; }

  const analysis::TraceView& view_;
  Output& out_;
  bool color_;
  GraphColumns columns_;
  FunctionTexts labels_;
};

} // namespace

void print_call_graph(const analysis::TraceView& view, CallGraph graph, const GraphStyle& style, Output& out,
                      bool color) {
  if (style.order) graph.sort_children(style.order);
  GraphPrinter printer(view, style, out, color);
  printer.print_title(program_name(view.catalog()));
  printer.print_trees(graph, {CallGraph::root});
}

void print_function_graph(const analysis::TraceView& view, const CallGraph& graph, std::vector<NodeId> tops,
                          const GraphStyle& style, Output& out, bool color) {
  CallGraph callees = merge_callees(graph, tops);
  std::ranges::reverse(tops); // As in uftrace, paths are listed by their first call, the latest first.
  if (style.order) {
    callees.sort_children(style.order);
    std::ranges::stable_sort(tops, [&](NodeId a, NodeId b) { return style.order(graph[a], graph[b]); });
  }
  const std::vector<NodeId> functions = callees.children(CallGraph::root);
  std::vector<std::string> names;
  names.reserve(functions.size());
  for (const NodeId node : functions) names.push_back(view.functions().name(callees[node].function));

  GraphPrinter printer(view, style, out, color);
  printer.print_title(join(names, "', '"));
  printer.print_backtraces(graph, tops);
  printer.print_trees(callees, functions);
}

} // namespace tracer::views
