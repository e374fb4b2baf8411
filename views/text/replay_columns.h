#pragma once

#include "analysis/calls.h"
#include "trace/futures.h"
#include "utils/output.h"

namespace tracer::views {

enum class ReplayField : uint8_t { duration, tid, address, time, delta, elapsed, task, module, busy, polls };

/// As typed after -f, in the order of `ReplayField`.
std::vector<std::string> replay_field_names(bool with_futures);

/// The part of replay's lines that is left of the bar.
class ReplayColumns {
public:
  enum class Duration : uint8_t { blank, shown, backtrace };

  ReplayColumns(const analysis::TraceView& view, std::vector<ReplayField> fields, bool color);

  void write_heading(Output& out, std::string_view last) const;
  /// For a line about `call` at the moment `time`.
  void write(Output& out, const analysis::Call& call, uint64_t time, Duration duration);
  /// Of the call that ends next, or one with no polls.
  void set_future(const trace::FutureSummary& summary) { future_ = {summary.polls, summary.busy_time}; }
  void write_blank(Output& out) const;

private:
  struct ThreadText {
    std::string tid;
    uint64_t last_time = 0;
  };

  void write_future_field(Output& out, ReplayField field, const trace::FutureSummary& future) const;
  void write_rare_field(Output& out, ReplayField field, const analysis::Call& call, uint64_t time);

  const analysis::TraceView& view_;
  std::vector<ReplayField> fields_;
  bool color_;
  bool has_times_;
  std::vector<ThreadText> threads_;
  trace::FutureSummary future_;
};

} // namespace tracer::views
