// Runs every kind of reader over a trace, and aborts if one breaks a promise.
#pragma once

#include "analysis/lifetimes.h"
#include "analysis/slowest.h"
#include "utils/file.h"
#include "views/exports/exports.h"
#include "views/text/graph.h"
#include "views/text/info.h"
#include "views/text/lock_report.h"
#include "views/text/replay.h"
#include "views/text/report.h"

#include <cstdlib>
#include <fcntl.h>

namespace tracer::fuzz {

inline void require(bool promise) {
  if (!promise) std::abort();
}

inline void check_events(trace::EventReader& reader, const trace::Catalog& catalog) {
  uint64_t depth = 0;
  uint64_t time = 0;
  for (auto events = reader.next(); !events.empty(); events = reader.next()) {
    for (const trace::Event& event : events) {
      require(event.time >= time);
      time = event.time;
      if (event.kind == trace::Event::Kind::exit) require(depth-- > 0);
      if (event.kind != trace::Event::Kind::entry) continue;
      require(event.function < catalog.functions.size());
      ++depth;
    }
  }
  require(depth == 0);
}

inline void exercise_graphs(analysis::TraceView& view, Output& out) {
  using namespace views;
  const GraphStyle style{{GraphField::total, GraphField::self, GraphField::id}, {}};
  const analysis::CallGraph graph = build_call_graph(view);
  std::vector<bool> odd_functions;
  for (size_t id = 0; id < view.functions().size(); ++id) odd_functions.push_back(id % 2 == 1);
  print_call_graph(view, graph, style, out, true);
  print_function_graph(view, graph, outermost_nodes(graph, odd_functions), style, out, false);
  print_task_graph(view, gather_lifetimes(view), style, out, true);

  write_folded_stacks(view, out, 10);
  for (const auto write : {write_raw_events, write_json_lines, write_chrome, write_perfetto, write_speedscope,
                           write_flame_graph_svg, write_callgrind, write_graphviz, write_mermaid})
    write(view, out);
}

inline void exercise(analysis::TraceView& view) {
  for (const trace::ThreadId thread : view.threads()) check_events(*view.read(thread), view.catalog());

  static const Fd nowhere = open_file("/dev/null", O_WRONLY);
  Output out(nowhere.get(), "/dev/null");
  views::print_info(view, out);
  views::print_tasks(view, out);
  views::print_symbols(view, out);

  views::ReplayStyle style;
  views::print_replay(view, style, out, true);
  const std::vector<bool> any_function(view.functions().size(), true);
  if (view.catalog().has_times())
    views::print_excerpts(view, find_slowest_calls(view, any_function, 2), style, out, false);
  style.fold = true;
  views::print_replay(view, style, out, false);

  for (const auto grouping : {analysis::Grouping::function, analysis::Grouping::thread}) {
    auto rows = gather_statistics(view, grouping, true);
    const auto metrics = metrics_for(grouping, view.catalog().is_async);
    sort_rows(rows, metrics);
    const auto format =
        grouping == analysis::Grouping::thread ? views::TableFormat::text : views::TableFormat::json;
    views::print_report(rows, {.format = format, .grouping = grouping, .metrics = metrics}, out, false);
  }
  views::print_lock_report(view, gather_lock_statistics(view), views::TableFormat::text, out, false);
  views::print_deadlocks(view, out);
  exercise_graphs(view, out);
  view.take_warnings();
}

} // namespace tracer::fuzz
