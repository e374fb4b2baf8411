#include "views/text/replay.h"

#include "analysis/repeat_merger.h"
#include "analysis/slowest.h"
#include "trace/process_end.h"
#include "utils/terminal.h"
#include "utils/units.h"
#include "views/text/lock_report.h"

#include <set>

namespace tracer::views {
namespace {

using analysis::Call;

class FlatPrinter {
public:
  FlatPrinter(const analysis::TraceView& view, Output& out) : view_(view), out_(out) {}

  void enter(const Call& call) {
    start_line("==>", call);
    out_.print("time ({})\n", call.start);
  }

  void leave(const Call& call) {
    start_line("<==", call);
    out_.print("time ({}:{})\n", call.end, call.duration());
  }

private:
  void start_line(std::string_view arrow, const Call& call) {
    out_.print("[{}] {} {}/{}: ip ({}), ", lines_++, arrow, view_.catalog().threads[call.thread].tid,
               call.depth, printable(view_.functions().name(call.function)));
  }

  const analysis::TraceView& view_;
  Output& out_;
  uint64_t lines_ = 0;
};

analysis::RepeatMerger fold_into(const analysis::TraceView& view, TreePrinter& printer) {
  return {view.functions(), [&printer](const analysis::RepeatMerger::Step& step) {
            step.is_entry ? printer.enter(step.call, step.repeats) : printer.leave(step.call);
          }};
}

/// Calls `walk` with the visitor that the style asks for. If that folds, `walk` must keep to one thread.
template <typename Walk>
void print_walk(const analysis::TraceView& view, const ReplayStyle& style, TreePrinter& tree, Output& out,
                Walk walk) {
  if (style.flat) {
    FlatPrinter flat(view, out);
    walk(flat);
  } else if (style.fold) {
    analysis::RepeatMerger merger = fold_into(view, tree);
    walk(merger);
    merger.flush();
  } else {
    walk(tree);
  }
}

void print_branches(analysis::TraceView& view, const Call& future, const ReplayStyle& style,
                    TreePrinter& tree, Output& out) {
  constexpr size_t most_shown = 20;
  const analysis::Branches branches = find_branches(view, future, most_shown);
  for (const Call& branch : branches.longest) {
    out.print("# meanwhile, from {} into the trace\n",
              format_duration(branch.start - view.catalog().first_time));
    print_walk(view, style, tree, out, [&](auto& visitor) { walk_around(view, branch, visitor); });
  }
  if (branches.count > most_shown)
    out.print("# and {} more, which are shorter\n", format_count(branches.count - most_shown));
}

/// Says why calls are "still running".
void print_process_ends(const analysis::TraceView& view, Output& out) {
  const trace::Catalog& catalog = view.catalog();
  if (catalog.process_ends.empty()) return;
  std::set<uint32_t> pids;
  for (const trace::ThreadId thread : view.threads()) pids.insert(catalog.threads[thread].pid);
  for (const trace::ProcessEnd& end : catalog.process_ends)
    if (view.options().tids.empty() || pids.contains(end.pid))
      out.print("# {}\n", printable(describe_process_end(end)));
}

} // namespace

void print_replay(analysis::TraceView& view, const ReplayStyle& style, Output& out, bool color) {
  TreePrinter tree(view, style.tree, out, color);
  if (view.catalog().waits && style.tree.comments && !style.fold) tree.explain_waits(view);
  if (!style.flat) tree.print_heading();
  if (style.fold) {
    for (const trace::ThreadId thread : view.threads())
      print_walk(view, style, tree, out, [&](auto& visitor) { walk_thread(view, thread, visitor); });
  } else {
    print_walk(view, style, tree, out, [&](auto& visitor) { walk_in_time_order(view, visitor); });
  }
  if (style.flat) return;
  print_process_ends(view, out);
  print_deadlocks(view, out);
}

void print_excerpts(analysis::TraceView& view, const std::vector<Call>& calls, const ReplayStyle& style,
                    Output& out, bool color) {
  TreePrinter tree(view, style.tree, out, color);
  if (view.catalog().waits && style.tree.comments && !style.fold) tree.explain_waits(view);
  if (!style.flat) tree.print_heading();
  size_t rank = 0;
  for (const Call& call : calls) {
    out.print("{}# {}. {}: {}, from {} into the trace\n", rank > 0 ? "\n" : "", rank + 1,
              printable(view.functions().name(call.function)), format_duration(call.duration()),
              format_duration(call.start - view.catalog().first_time));
    print_walk(view, style, tree, out, [&](auto& visitor) { walk_around(view, call, visitor); });
    if (view.functions().info(call.function).is_future) print_branches(view, call, style, tree, out);
    ++rank;
  }
}

} // namespace tracer::views
