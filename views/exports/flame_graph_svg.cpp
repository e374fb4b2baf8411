// A flame graph as one picture. It has no script, so it also shows where scripts are barred, as in an <img>.

#include "analysis/call_graph.h"
#include "utils/terminal.h"
#include "utils/units.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"

#include <xxhash.h>

namespace tracer::views {
namespace {

using analysis::CallGraph;
using analysis::NodeId;

// In pixels.
constexpr int page_width = 1200;
constexpr int margin = 10;
constexpr int graph_width = page_width - 2 * margin;
constexpr int heading_height = 52;
constexpr int row_height = 17;
constexpr int text_inset = 3;
constexpr double character_width = 6.7;
constexpr double narrowest_frame = 0.1;

constexpr uint32_t most_rows = 1000;

constexpr std::string_view style_sheet = R"(<style>
svg:root { max-width: 100%; height: auto }
text { font: 11px monospace; fill: #1b1b1b; pointer-events: none; white-space: pre }
.title { font: bold 17px sans-serif }
.note { font: 12px sans-serif; fill: #555 }
g:hover rect { stroke: #1b1b1b }
</style>
)";

std::string xml_text(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> escapes[] = {{"&", "&amp;"},
                                                                       {"<", "&lt;"},
                                                                       {">", "&gt;"},
                                                                       {"\uFFFE", R"(\xef\xbf\xbe)"},
                                                                       {"\uFFFF", R"(\xef\xbf\xbf)"}};
  std::string escaped = printable(text);
  for (const auto& [plain, escape] : escapes)
    for (size_t at = escaped.find(plain); at != std::string::npos;
         at = escaped.find(plain, at + escape.size()))
      escaped.replace(at, plain.size(), escape);
  return escaped;
}

/// Warm for the program's own code, green for library calls, blue for events and violet for the kernel.
uint64_t first_hue_of(trace::FunctionKind kind) {
  using enum trace::FunctionKind;
  switch (kind) {
  case ordinary: break;
  case library_call: return 85;
  case event: return 195;
  case kernel:
  case outer_system_call: return 260;
  }
  return 14;
}

/// The shade follows the name.
std::string color_of(const analysis::TraceView& view, trace::FunctionId function) {
  const std::string& name = view.functions().name(function);
  const uint64_t hash = XXH3_64bits(name.data(), name.size());
  const trace::FunctionKind kind = view.catalog().functions[function].kind;
  return fmt::format("hsl({},{}%,{}%)", first_hue_of(kind) + hash % 34,
                     kind == trace::FunctionKind::ordinary ? 92 : 55, 62 + (hash >> 8) % 12);
}

std::string weight_text(const analysis::TraceView& view, uint64_t weight) {
  return view.catalog().has_times() ? format_duration(weight) : format_count(weight, "call");
}

std::string fit_name(std::string_view name, size_t room) {
  return abbreviate(drop_outer_scopes(name, room), room);
}

struct Frame {
  NodeId node;
  double left;
  double width;
};

struct Layout {
  std::vector<Frame> frames;
  uint32_t rows = 1;
  bool is_complete = true;
};

Layout lay_out(const CallGraph& graph) {
  const double scale = graph_width / std::max(1.0, static_cast<double>(graph[CallGraph::root].total_time));
  Layout layout;
  std::vector<double> next_left = {margin}; // By depth.
  graph.walk(CallGraph::root, [&](NodeId id) {
    const analysis::GraphNode& node = graph[id];
    const double width = id == CallGraph::root ? graph_width : static_cast<double>(node.total_time) * scale;
    const double left = next_left[node.depth];
    next_left[node.depth] += width;
    if (width < narrowest_frame || node.depth >= most_rows) return layout.is_complete = false;
    next_left.resize(node.depth + 1);
    next_left.push_back(left);
    layout.frames.push_back({id, left, width});
    layout.rows = std::max(layout.rows, node.depth + 1);
    return true;
  });
  return layout;
}

void write_frame(const analysis::TraceView& view, const CallGraph& graph, const Frame& frame, uint32_t top,
                 Output& out) {
  const analysis::GraphNode& node = graph[frame.node];
  const bool is_root = frame.node == CallGraph::root;
  const std::string name =
      printable(is_root ? program_name(view.catalog()) : function_label(view, node.function));
  out.print("<g><title>{}\n{} ({:.2f}%)", xml_text(name), weight_text(view, node.total_time),
            100 * frame.width / graph_width);
  if (!is_root) out.print(", self {}", weight_text(view, node.self_time));
  if (!is_root && view.catalog().has_times()) out.print(", {}", format_count(node.calls, "call"));
  out.print(R"(</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="{}"/>)", frame.left,
            top, frame.width - std::min(0.5, frame.width / 4), row_height - 1,
            is_root ? "#d8d8d8" : color_of(view, node.function));
  const auto room = static_cast<size_t>(std::max(0.0, frame.width - 2 * text_inset) / character_width);
  if (const std::string shown = fit_name(name, room); !shown.empty())
    out.print(R"(<text x="{:.2f}" y="{}">{}</text>)", frame.left + text_inset, top + 12, xml_text(shown));
  out.write("</g>\n");
}

} // namespace

void write_flame_graph_svg(analysis::TraceView& view, Output& out) {
  const bool has_times = view.catalog().has_times();
  CallGraph graph = build_call_graph(view);
  if (!has_times) graph.weigh_by_calls();
  graph.sort_children([](const auto& a, const auto& b) { return a.total_time > b.total_time; });
  const Layout layout = lay_out(graph);
  const uint32_t bottom = heading_height + layout.rows * row_height;

  out.print(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">)"
            "\n{2}"
            R"(<rect width="100%" height="100%" fill="white"/>)"
            "\n",
            page_width, bottom + margin, style_sheet);
  out.print("<text class=\"title\" x=\"{}\" y=\"24\">{}</text>\n", margin,
            xml_text(program_name(view.catalog())));
  out.print(R"(<text class="note" x="{}" y="42">{} in {}. )", margin,
            weight_text(view, graph[CallGraph::root].total_time),
            format_count(view.threads().size(), "thread"));
  out.print("Width is {}, and callees are on top; point at one for its numbers.{}</text>\n",
            has_times ? "time" : "calls",
            layout.is_complete ? "" : " Calls too narrow or too deep to draw are left out.");
  for (const Frame& frame : layout.frames)
    write_frame(view, graph, frame, bottom - (graph[frame.node].depth + 1) * row_height, out);
  out.write("</svg>\n");
}

} // namespace tracer::views
