#pragma once

#include "analysis/locks/waits.h"
#include "views/text/replay_columns.h"

namespace tracer::views {

struct TreeStyle {
  std::optional<std::vector<ReplayField>> fields;
  bool merge_leaves = true; ///< `f();` for a call with nothing beneath it.
  bool comments = true;     ///< The name after a closing brace.
  bool column_view = false;
  uint32_t column_offset = 8; ///< In levels.
  bool task_newline = false;
};

/// A visitor that prints calls as C code. The threads may be interleaved.
class TreePrinter {
public:
  TreePrinter(const analysis::TraceView& view, const TreeStyle& style, Output& out, bool color);

  /// From now on a call that has waited says on what, and for whom.
  void explain_waits(analysis::TraceView& view) { waits_.emplace(view); }

  void print_heading();
  void enter(const analysis::Call& call, uint64_t repeats = 1);
  void leave(const analysis::Call& call);
  void arguments(const analysis::Call& call, std::string_view text);
  void result(const analysis::Call& call, std::string_view text);
  void values(const analysis::Call& call, trace::StoredValues stored);
  void call_site(const analysis::Call& call, uint64_t id);
  void color(const analysis::Call& call, uint32_t conditions);
  void caller(trace::ThreadId thread, trace::FunctionId function, uint64_t time);

private:
  using Duration = ReplayColumns::Duration;

  /// Made on first use, and safe for a terminal.
  struct Label {
    std::string name;        ///< In colour if a trigger says so.
    std::string closing;     ///< What follows the brace.
    std::string source_line; ///< Not yet a comment.
    bool is_made = false;
    bool is_event = false;
    bool is_future = false;
    bool has_parameters = false;
  };

  const Label& label_of(trace::FunctionId function);
  Label make_label(trace::FunctionId function) const;
  bool is_instant(const analysis::Call& call) const;
  void start_line(const analysis::Call& call, uint64_t time, Duration duration);
  void switch_thread(trace::ThreadId thread);
  void print_held_entry();
  void print_leaf(const analysis::Call& call);
  void print_exit(const analysis::Call& call);
  std::string remark_on_future(const analysis::Call& call) const;
  void write_call(const Label& label);
  void print_event(const analysis::Call& call, bool is_start);
  void end_line(std::string_view remark, const Label& label, std::string_view wait = {});
  std::string comment_on_waits(const analysis::Call& call);
  std::string comment(std::string_view text) const;

  const analysis::TraceView& view_;
  const TreeStyle& style_;
  Output& out_;
  bool color_;
  ReplayColumns columns_;
  std::vector<Label> labels_;
  std::optional<analysis::WaitFinder> waits_;

  analysis::Call held_; ///< An entry that waits for the next event to show whether it is a leaf.
  bool is_holding_ = false;
  uint64_t repeats_ = 1;
  std::string arguments_;
  std::string_view call_line_;
  std::string_view call_color_;      ///< If a condition has given it one.
  std::vector<std::string> results_; ///< By thread, for its next exit: ` = 1`.
  size_t backtrace_lines_ = 0;

  std::optional<trace::ThreadId> thread_;
  std::vector<std::optional<size_t>> thread_columns_;
  size_t columns_used_ = 0;
  size_t margin_ = 0; ///< Of `thread_`, in levels.
};

} // namespace tracer::views
