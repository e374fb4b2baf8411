// Who calls whom, in the languages of Graphviz and Mermaid.

#include "analysis/call_edges.h"
#include "utils/terminal.h"
#include "utils/units.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"

#include <algorithm>
#include <map>
#include <set>

namespace tracer::views {
namespace {

using analysis::CallEdge;
using analysis::CallEdges;
using analysis::FunctionNode;

std::string box_title(std::string_view name) {
  constexpr size_t longest = 200;
  return abbreviate(printable(name), longest);
}

std::string box_numbers(const analysis::TraceView& view, const FunctionNode& node) {
  std::string calls = format_count(node.calls, "call");
  if (!view.catalog().has_times()) return calls;
  return fmt::format("{}, self {}, {}", format_duration(node.total_time), format_duration(node.self_time),
                     calls);
}

/// `text` is printable.
std::string dot_escaped(std::string_view text) {
  constexpr size_t longest_line = 4000; // dot refuses a string with 16 KB on one line.
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i % longest_line == longest_line - 1) escaped += "\\\n";
    if (text[i] == '"' || text[i] == '\\') escaped += '\\';
    escaped += text[i];
    if (text[i] == '&') escaped += "amp;";
  }
  return escaped;
}

std::string mermaid_escaped(std::string_view text) {
  constexpr std::string_view special = "\"#%&<>`";
  std::string escaped;
  for (const char character : text) {
    if (special.find(character) != std::string_view::npos)
      escaped += fmt::format("#{};", static_cast<int>(character));
    else if (character == '$') // Two in a row start a formula, even as entities.
      escaped += "$<wbr>";
    else
      escaped += character;
  }
  return escaped;
}

/// Outside a block of HTML, Mermaid would read a name such as `__init__` as Markdown.
std::string mermaid_label(std::string_view name, std::string_view numbers = "") {
  return fmt::format(R"("<div>{}{}{}</div>")", mermaid_escaped(box_title(name)),
                     numbers.empty() ? "" : "<br>", numbers);
}

std::string mermaid_arrow(std::string_view caller, const CallEdge& edge) {
  return fmt::format("  {} -->|{}| f{};\n", caller, edge.calls, edge.callee);
}

std::string mermaid_box(analysis::TraceView& view, const FunctionNode& node) {
  return fmt::format("  f{}[{}];\n", node.function,
                     mermaid_label(function_label(view, node.function), box_numbers(view, node)));
}

/// Mermaid draws nothing if it gets more than 500 edges or 50,000 characters. So this grows the diagram from
/// the program, each time by the heaviest edge from a box that it has.
std::set<const CallEdge*> edges_for_mermaid(analysis::TraceView& view, const CallEdges& graph) {
  constexpr size_t most_edges = 500;
  constexpr size_t room_for_program = 2000;
  size_t room = 50'000 - room_for_program;
  std::map<trace::FunctionId, const FunctionNode*> undrawn;
  for (const FunctionNode& node : graph.functions) undrawn[node.function] = &node;
  std::multimap<std::pair<uint64_t, uint64_t>, std::pair<const CallEdge*, size_t>, std::greater<>> candidates;
  const auto offer = [&](std::string_view caller, const std::vector<CallEdge>& edges) {
    for (const CallEdge& edge : edges)
      candidates.insert({{edge.time, edge.calls}, {&edge, mermaid_arrow(caller, edge).size()}});
  };

  std::set<const CallEdge*> chosen;
  for (offer("program", graph.outermost); !candidates.empty() && chosen.size() < most_edges;) {
    const auto [edge, arrow_size] = candidates.extract(candidates.begin()).mapped();
    const auto callee = undrawn.extract(edge->callee);
    const size_t size = arrow_size + (callee ? mermaid_box(view, *callee.mapped()).size() : 0);
    if (size > room) break;
    room -= size;
    chosen.insert(edge);
    if (callee) offer(fmt::format("f{}", edge->callee), callee.mapped()->callees);
  }
  return chosen;
}

} // namespace

void write_graphviz(analysis::TraceView& view, Output& out) {
  const CallEdges graph = gather_call_edges(view);
  FunctionTexts ids(
      view, [&view](auto function) { return dot_escaped(printable(function_label(view, function))); });
  const std::string program = dot_escaped(printable(program_name(view.catalog())));
  std::string root = program;
  while (std::ranges::any_of(graph.functions, [&](const auto& node) { return ids[node.function] == root; }))
    root += " (program)";
  const auto write_edges = [&](std::string_view caller, const std::vector<CallEdge>& edges) {
    for (const CallEdge& edge : edges)
      out.print("    \"{}\" -> \"{}\" [xlabel = \"{}\"]\n", caller, ids[edge.callee], edge.calls);
  };

  out.print("digraph \"{}\" {{\n    node [shape = box, style = rounded, fontname = \"sans-serif\"]\n",
            program);
  write_edges(root, graph.outermost);
  for (const FunctionNode& node : graph.functions) {
    out.print("    \"{}\" [label = \"{}\\n{}\", total_ns = {}, self_ns = {}]\n", ids[node.function],
              dot_escaped(box_title(function_label(view, node.function))), box_numbers(view, node),
              node.total_time, node.self_time);
    write_edges(ids[node.function], node.callees);
  }
  out.write("}\n");
}

void write_mermaid(analysis::TraceView& view, Output& out) {
  const CallEdges graph = gather_call_edges(view);
  const std::set<const CallEdge*> chosen = edges_for_mermaid(view, graph);
  std::set<trace::FunctionId> boxes;
  for (const CallEdge* edge : chosen) boxes.insert(edge->callee);
  size_t edge_count = 0;
  const auto write_edges = [&](std::string_view caller, const std::vector<CallEdge>& edges) {
    for (const CallEdge& edge : edges)
      if (chosen.contains(&edge)) out.write(mermaid_arrow(caller, edge));
    edge_count += edges.size();
  };

  out.print("flowchart TB\n  program([{}]);\n", mermaid_label(program_name(view.catalog())));
  write_edges("program", graph.outermost);
  for (const FunctionNode& node : graph.functions) {
    if (boxes.contains(node.function)) out.write(mermaid_box(view, node));
    write_edges(fmt::format("f{}", node.function), node.callees);
  }
  if (chosen.size() == edge_count) return;
  const std::string kept =
      fmt::format("the heaviest {} of {}", chosen.size(), format_count(edge_count, "edge"));
  out.print("  rest[{}];\n", mermaid_label("Only " + kept));
  note("the diagram has {}, since Mermaid draws no more. --graphviz has them all", kept);
}

} // namespace tracer::views
