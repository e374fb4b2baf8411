#include "cmds/shared/replaying.h"

#include "cmds/shared/fields.h"
#include "cmds/shared/reading.h"
#include "utils/pager.h"

namespace tracer::cmds {

void declare_replay_options(cli::Options& options, views::ReplayStyle& style) {
  views::TreeStyle& tree = style.tree;
  const auto set_fields = [&tree](const std::string& text) {
    const std::vector<std::string> known = views::replay_field_names(true);
    tree.fields.emplace();
    for (const std::string& name : expand_field_list(text, "duration,tid", views::replay_field_names(false)))
      tree.fields->push_back(static_cast<views::ReplayField>(find_field(name, known)));
  };
  options.value(
      "-f,--output-fields", "FIELD,...", set_fields,
      "The columns: duration, tid, addr, time, delta, elapsed, task, module, busy, polls, all or none");
  const auto fold = [&style] { style.fold = true, style.flat = false; };
  const auto flatten = [&style] { style.flat = true, style.fold = false; };
  options.flag("--fold", fold, "Show each run of identical calls once, with a count");
  options.flag("--flat", flatten, "Print one line for each entry and exit, and no tree");
  options.flag("--column-view", tree.column_view, "Give each thread a column of its own");
  options.number("--column-offset", "DEPTH", tree.column_offset,
                 "The width of those columns (default: 8 levels)");
  options.flag("--task-newline", tree.task_newline, "Print an empty line where the thread changes");
  options.off_flag("--no-merge", tree.merge_leaves,
                   "Give entry and exit a line each, even with nothing between");
  options.off_flag("--no-comment", tree.comments, "Don't name the function after a closing brace");
}

void replay(analysis::TraceView& view, const views::ReplayStyle& style, const Display& display) {
  Pager pager(display);
  views::print_replay(view, style, pager.out(), pager.color());
  pager.finish();
  print_warnings(view);
}

} // namespace tracer::cmds
