#include "utils/terminal.h"
#include "views/text/graph.h"

#include <map>

namespace tracer::views {
namespace {

/// A thread as the kernel sees it: exec doesn't make a new one.
struct Task {
  trace::Thread thread;
  uint64_t total_time = 0;
  uint64_t self_time = 0;
  std::vector<size_t> children = {};

  bool is_process() const { return thread.tid == thread.pid; }
};

/// The first stands for the parent of those whose own parent isn't in the trace.
std::vector<Task> find_tasks(const analysis::TraceView& view, const std::vector<analysis::Row>& rows) {
  std::vector<Task> tasks(1);
  std::map<uint32_t, size_t> by_tid;
  for (const trace::ThreadId id : view.threads()) {
    const trace::Thread& thread = view.catalog().threads[id];
    if (const auto known = by_tid.find(thread.tid); known != by_tid.end()) {
      tasks[known->second].thread.name = thread.name;
      continue;
    }
    const auto parent = by_tid.find(thread.tid == thread.pid ? thread.parent_pid : thread.pid);
    tasks[parent == by_tid.end() ? 0 : parent->second].children.push_back(tasks.size());
    by_tid[thread.tid] = tasks.size();
    tasks.push_back({thread});
  }
  for (const analysis::Row& row : rows) {
    Task& task = tasks[by_tid[row.tid]];
    task.total_time += row.total_time;
    task.self_time += row.self_time;
  }
  return tasks;
}

struct Line {
  size_t task;
  size_t margin_size = 0;
  std::string_view branch = {};
  std::string_view below = {}; ///< What goes under the branch.
  bool is_set_apart = false;
};

/// The last comes first.
void push_children(const std::vector<Task>& tasks, size_t parent, size_t margin_size,
                   std::vector<Line>& lines) {
  const std::vector<size_t>& children = tasks[parent].children;
  for (size_t index = children.size(); index-- > 0;) {
    const bool is_process = tasks[children[index]].is_process();
    const std::string_view branch = is_process ? " +----" : " +-";
    const std::string_view below = index + 1 == children.size() ? "      " : " |    ";
    const bool follows_process = index > 0 && tasks[children[index - 1]].is_process();
    if (parent == 0)
      lines.push_back({children[index]});
    else
      lines.push_back({children[index], margin_size, branch, below.substr(0, branch.size()),
                       is_process || follows_process});
  }
}

} // namespace

void print_task_graph(const analysis::TraceView& view, const std::vector<analysis::Row>& rows,
                      const GraphStyle& style, Output& out, bool color) {
  GraphColumns columns(style.fields, GraphColumns::Id::tid, out, color);
  out.write("========== TASK GRAPH ==========\n");
  columns.write_heading("TASK NAME");
  const std::vector<Task> tasks = find_tasks(view, rows);
  std::string margin;
  std::vector<Line> pending;
  push_children(tasks, 0, 0, pending);
  while (!pending.empty()) {
    const Line line = pending.back();
    pending.pop_back();
    const Task& task = tasks[line.task];
    margin.resize(line.margin_size);
    if (line.is_set_apart) {
      columns.write({});
      out.print("{} |\n", margin);
    }
    columns.write({task.total_time, task.self_time, task.thread.tid});
    const bool is_green = color && !task.is_process();
    out.print("{}{}{}{}{}\n", margin, line.branch, is_green ? ansi::green : "", printable(task.thread.name),
              is_green ? ansi::reset : "");
    margin += line.below;
    push_children(tasks, line.task, margin.size(), pending);
  }
  out.put('\n');
}

} // namespace tracer::views
