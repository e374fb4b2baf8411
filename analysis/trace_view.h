#pragma once

#include "analysis/functions.h"
#include "analysis/time_range.h"
#include "trace/select/selection.h"

namespace tracer::analysis {

struct ViewOptions {
  select::FilterOptions filters;
  NamingOptions naming;
  TimeRange range;
  std::vector<uint32_t> tids;     ///< Empty for all.
  bool follows_futures = false;   ///< --async. It is for whoever opens the source: see async/source.h.
  bool compensate = false;        ///< Subtract the cost of tracing from all times.
  bool shows_command_line = true; ///< Otherwise the program is named without its arguments.
};

/// A trace as the user asked to see it: named and filtered. Every command reads through one of these, with
/// the functions of calls.h. It belongs to one thread at a time, and must outlive its readers.
class TraceView {
public:
  TraceView(std::unique_ptr<trace::Source> source, ViewOptions options);

  const trace::Catalog& catalog() const { return source_->catalog(); }
  const ViewOptions& options() const { return options_; }
  const Functions& functions() const { return functions_; }
  const select::Selection& selection() const { return selection_; }
  /// The function's `file:line` under --srcline, and otherwise nothing.
  std::string shown_source_line(trace::FunctionId id) const {
    return options_.naming.source_lines ? functions_.source_line(id) : "";
  }
  /// The program, and its arguments if the options show them.
  std::string command_line() const;
  /// The chosen threads, in the order of their first events.
  const std::vector<trace::ThreadId>& threads() const { return threads_; }
  /// The calls of those threads before filtering, which is the total for `ReadHints::progress`.
  uint64_t unfiltered_calls() const;

  /// The thread's events that pass the filters. `hints` may rule out more.
  std::unique_ptr<trace::EventReader> read(trace::ThreadId thread, trace::ReadHints hints = {});
  /// Those that only the start of -r rules out. Null if it has none.
  std::unique_ptr<trace::EventReader> read_before_range(trace::ThreadId thread);

  /// All of them, whatever the filters say.
  std::unique_ptr<trace::EventReader> read_unfiltered(trace::ThreadId thread, const trace::ReadHints& hints);
  /// Calls `read` for each run of `record --repeat`. Meanwhile the view has only that run's threads.
  void for_each_run(const std::function<void()>& read);

  /// By id, whether a function matches `pattern`, as -F would take it. Fails, with the nearest names, if none
  /// does. `option` is for that message.
  std::vector<bool> find_functions(std::string_view option, std::string_view pattern) const;

  /// Fails if the trace was recorded without a clock. `option` is what needs one.
  void require_times(std::string_view option) const;

  /// Verifies the checksums of the events, for a command that doesn't read them.
  void check_for_damage();
  /// What is damaged or missing, as far as it has been read.
  std::vector<std::string> problems() const { return source_->problems(); }
  /// What the user should hear about the options, and about the trace as far as it has been read.
  /// Each sentence is returned once.
  std::vector<std::string> take_warnings();

private:
  void check_options() const;
  std::unique_ptr<trace::EventReader> read_span(trace::ThreadId thread, trace::ReadHints hints,
                                                TimeSpan span);
  void choose_threads();
  void find_switches();

  std::unique_ptr<trace::Source> source_;
  ViewOptions options_;
  select::Selection selection_;
  trace::FunctionId off_gap_; ///< Only if a trigger switches tracing.
  std::optional<trace::FunctionId> late_mark_;
  Functions functions_;
  std::vector<trace::ThreadId> threads_;
  std::vector<std::string> warnings_;
  std::vector<std::string> reported_problems_;
};

/// For each function, its canonical id: the first function that looks the same to the user: it has the same
/// name and, with --srcline, the same source line. Functions that share one are one row of a report, and one
/// node of a graph.
std::vector<trace::FunctionId> canonical_ids(const TraceView& view);

} // namespace tracer::analysis
