#include "analysis/call_edges.h"
#include "tests/unit/scripted_trace.h"
#include "views/common/labels.h"
#include "views/exports/exports.h"
#include "views/text/graph.h"

#include <doctest/doctest.h>

#include <algorithm>

namespace tracer::analysis {
namespace {

using test::ScriptedTrace;

/// Each node as `DEPTH:NAME*CALLS=MICROSECONDS`.
std::string outline(const TraceView& view, const CallGraph& graph) {
  std::string text;
  graph.walk(CallGraph::root, [&](NodeId id) {
    const GraphNode& node = graph[id];
    if (id != CallGraph::root)
      text += fmt::format("{}:{}*{}={} ", node.depth, view.functions().name(node.function), node.calls,
                          node.total_time / 1000);
    return true;
  });
  return text;
}

std::string written(const std::function<void(Output&)>& write) {
  std::string text;
  Output out(text);
  write(out);
  out.flush();
  return text;
}

TEST_CASE("a call graph merges paths across threads, and turns around a function") {
  ScriptedTrace trace;
  TraceView view = view_of(trace.thread("main( a( b( b ) ) b( +10 c ) )").thread("main( a( b ) )"));
  CallGraph graph = build_call_graph(view);
  CHECK(outline(view, graph) == "1:main*2=26 2:a*2=8 3:b*2=4 4:b*1=1 2:b*1=13 3:c*1=1 ");
  CHECK(graph[CallGraph::root].total_time == 26'000);

  const std::vector<NodeId> tops = outermost_nodes(graph, view.find_functions("graph", "b"));
  CHECK(outline(view, merge_callees(graph, tops)) == "1:b*3=17 2:b*1=1 2:c*1=1 ");
  CHECK(outline(view, merge_callers(graph, tops)) == "1:b*3=17 2:a*2=4 3:main*2=4 2:main*1=13 ");

  graph.sort_children([](const auto& a, const auto& b) { return a.total_time > b.total_time; });
  CHECK(outline(view, graph) == "1:main*2=26 2:b*1=13 3:c*1=1 2:a*2=8 3:b*2=4 4:b*1=1 ");
}

TEST_CASE("folded stacks give the caller what doesn't fill a sample") {
  ScriptedTrace trace;
  TraceView view = view_of(trace.thread("main( a( +6 ) b( +6 ) c( +20 ) )"));
  CHECK(written([&](Output& out) { views::write_folded_stacks(view, out, 10'000); }) == "main 1\nmain;c 2\n");
}

TEST_CASE("very deep recursion takes neither the stack nor quadratic room") {
  constexpr size_t depth = 100'000;
  ScriptedTrace trace;
  trace::ChunkEncoder thread = trace.new_thread();
  const trace::FunctionId function = trace.function("f");
  for (size_t i = 0; i < depth; ++i) thread.enter(function, 0);
  for (size_t i = 0; i < depth; ++i) thread.leave(5000);
  thread.flush();
  TraceView view = view_of(trace);

  const std::string graph =
      written([&](Output& out) { views::print_call_graph(view, build_call_graph(view), {}, out, false); });
  CHECK(std::ranges::count(graph, '\n') == depth + 4);
  const std::string folded = written([&](Output& out) { views::write_folded_stacks(view, out, 1); });
  CHECK((folded.ends_with(";f 5000\n") && std::ranges::count(folded, 'f') == 10'000));
  const CallEdges edges = gather_call_edges(view);
  CHECK((edges.functions.at(0).calls == depth && edges.functions.at(0).total_time == 5000));
}

TEST_CASE("marks are instants on a timeline, and counters are samples") {
  ScriptedTrace trace;
  trace::ChunkEncoder thread = trace.new_thread();
  using enum trace::PseudoKind;
  const std::tuple<trace::PseudoKind, const char*, const char*> events[] = {
      {mark, "", "7"}, {counter, "queue", "-2.5"}, {counter, "odd", "inf"}};
  for (const auto& [kind, label, arguments] : events) {
    thread.enter(trace.writer().add_pseudo_function(kind, label), 1500);
    thread.attach(trace::format::Attachment::arguments, 1500, arguments);
    thread.leave(1500);
  }
  thread.flush();
  TraceView view = view_of(trace);
  const std::string json = written([&](Output& out) { views::write_chrome(view, out); });
  CHECK(json.find(R"json(
{"ts":1.500,"ph":"i","s":"t","pid":100,"tid":100,"name":"mark","args":{"arguments":"(7)"}},
{"ts":1.500,"ph":"C","pid":100,"tid":100,"name":"queue","args":{"value":-2.5}},
{"ts":1.500,"ph":"i","s":"t","pid":100,"tid":100,"name":"counter:odd","args":{"arguments":"(inf)"}}
)json") != std::string::npos);
}

TEST_CASE("a name is abbreviated between characters") {
  CHECK(views::abbreviate("naïve", 5) == "naïve");
  CHECK(views::abbreviate("naïvety", 5) == "naï..");
  CHECK(views::abbreviate("naïve", 2).empty());
}

} // namespace
} // namespace tracer::analysis
