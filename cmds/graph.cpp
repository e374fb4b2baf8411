#include "views/text/graph.h"

#include "analysis/lifetimes.h"
#include "cmds/cli/command.h"
#include "cmds/shared/fields.h"
#include "cmds/shared/reading.h"
#include "utils/pager.h"

#include <algorithm>

namespace tracer::cmds {
namespace {

using analysis::GraphNode;

bool needs_samples(const views::GraphStyle& style) {
  return std::ranges::any_of(style.fields, [](auto field) { return field >= views::GraphField::total_avg; });
}

class Graph : public cli::Command {
  void declare(cli::Options& options) override {
    options.positional("FUNC", function_, false, "Show only the callers and callees of this function");
    options.value("-f,--output-fields", "FIELD,...", fields_,
                  "The columns: total, self, addr (tid with --task), total-avg, self-max and the like, busy, "
                  "polls, all or none");
    options.choice("-s,--sort", "KEY", sort_key_,
                   {{"total", &GraphNode::total_time},
                    {"self", &GraphNode::self_time},
                    {"call|calls", &GraphNode::calls}},
                   "Put the largest callees and backtraces first");
    options.flag("--task", tasks_, "Show which process started which processes and threads");
    declare_reading_options(options, reading_);
  }

  int run(const Display& display) override {
    if (tasks_ && (!function_.empty() || sort_key_))
      throw cli::UsageError("--task shows no functions, so it takes neither FUNC nor --sort");
    if (tasks_ && reading_.view.follows_futures)
      throw cli::UsageError("--task shows processes and threads; for tasks, use --async alone");
    views::GraphStyle style = choose_style();
    const auto view = open_trace(reading_);
    if (sort_key_ && sort_key_ != &GraphNode::calls) view->require_times("--sort by time");
    if (!view->catalog().has_times())
      std::erase_if(style.fields, [](auto field) {
        return field != views::GraphField::id && field != views::GraphField::polls;
      });
    if (tasks_)
      show_tasks(*view, style, display);
    else if (function_.empty())
      show_program(*view, style, display);
    else
      show_function(*view, style, display);
    return 0;
  }

  views::GraphStyle choose_style() const {
    views::GraphStyle style;
    std::vector<std::string> known = {"total", "self", tasks_ ? "tid" : "addr"};
    if (!tasks_)
      known.insert(known.end(), {"total-avg", "total-min", "total-max", "self-avg", "self-min", "self-max"});
    const bool is_async = reading_.view.follows_futures;
    if (is_async) known.insert(known.end(), {"busy", "polls"});
    const std::string defaults = tasks_ ? "total,self,tid" : is_async ? "total,busy,polls" : "total";
    cli::parse_option("--output-fields", [&] {
      for (const std::string& name : expand_field_list(fields_.value_or(defaults), defaults, known)) {
        if (!is_async) refuse_async_field(name);
        style.fields.push_back(static_cast<views::GraphField>(find_field(name, known)));
      }
    });
    std::ranges::sort(style.fields); // As in uftrace, whatever order they were typed in.
    if (sort_key_)
      style.order = [key = sort_key_](const GraphNode& a, const GraphNode& b) { return a.*key > b.*key; };
    return style;
  }

  static void show_tasks(analysis::TraceView& view, const views::GraphStyle& style, const Display& display) {
    const auto rows = gather_lifetimes(view);
    print_warnings(view);
    Pager pager(display);
    print_task_graph(view, rows, style, pager.out(), pager.color());
    pager.finish();
  }

  static void show_program(analysis::TraceView& view, const views::GraphStyle& style,
                           const Display& display) {
    analysis::CallGraph graph = build_call_graph(view, needs_samples(style));
    print_warnings(view);
    Pager pager(display);
    print_call_graph(view, std::move(graph), style, pager.out(), pager.color());
    pager.finish();
  }

  void show_function(analysis::TraceView& view, const views::GraphStyle& style,
                     const Display& display) const {
    const std::vector<bool> chosen = view.find_functions("graph", function_);
    const analysis::CallGraph graph = build_call_graph(view, needs_samples(style));
    print_warnings(view);
    const std::vector<analysis::NodeId> tops = outermost_nodes(graph, chosen);
    if (tops.empty()) fail("no call of '{}' passes the filters; loosen them to see its graph", function_);
    Pager pager(display);
    print_function_graph(view, graph, tops, style, pager.out(), pager.color());
    pager.finish();
  }

  ReadingOptions reading_;
  std::string function_;
  std::optional<std::string> fields_; ///< As typed: their meaning depends on --task.
  uint64_t GraphNode::*sort_key_ = nullptr;
  bool tasks_ = false;
};

} // namespace

cli::CommandInfo graph_command() {
  return {.name = "graph",
          .summary = "Show the merged call graph, or a function's callers and callees",
          .create = cli::create<Graph>,
          .examples =
              "tracer graph\ntracer graph parse\ntracer graph -s total -f +self -D 4\ntracer graph --task"};
}

} // namespace tracer::cmds
