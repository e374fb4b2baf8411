// Feeds a format that shows calls on a time line, and wants each call's values along with its edges:
//
//     struct Writer {
//       void start_thread(trace::ThreadId thread);
//       void begin(const Call& call, std::string_view arguments); // Empty if none were recorded.
//       void end(const Call& call, std::string_view result);
//       void instant(const Call& call, std::string_view arguments); // An event with no duration.
//       void future(const trace::FutureSummary& summary); // Optional. Before `end`, in place of its result.
//     };
#pragma once

#include "analysis/calls.h"
#include "trace/futures.h"
#include "trace/waits.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace tracer::views {

template <typename Writer>
class TimelineFeeder {
public:
  TimelineFeeder(const analysis::TraceView& view, Writer& writer)
      : functions_(view.functions()), writer_(writer) {}

  void enter(const analysis::Call& call) {
    if (is_holding_) begin_held();
    held_ = call;
    is_holding_ = true;
  }

  void arguments(const analysis::Call&, std::string_view text) {
    if (is_holding_) arguments_ = text;
  }

  void result(const analysis::Call& call, std::string_view text) {
    if (!takes_futures || !functions_.info(call.function).is_future) result_ = text;
  }

  void values(const analysis::Call&, [[maybe_unused]] trace::StoredValues stored) {
    if constexpr (takes_futures)
      if (stored.kind == trace::format::future_summary)
        writer_.future(trace::FutureSummary::decode(stored).value_or(trace::FutureSummary()));
  }

  void leave(const analysis::Call& call) {
    if (is_holding_ && call.duration() == 0 && functions_.is_event(call.function)) [[unlikely]] {
      writer_.instant(call, arguments_);
      release();
    } else {
      if (is_holding_) begin_held();
      writer_.end(call, result_);
    }
    result_.clear();
  }

private:
  static constexpr bool takes_futures = requires { &Writer::future; };

  void begin_held() {
    writer_.begin(held_, arguments_);
    release();
  }

  void release() {
    is_holding_ = false;
    arguments_.clear();
  }

  const analysis::Functions& functions_;
  Writer& writer_;
  analysis::Call held_; ///< Entered, but its arguments may still come.
  bool is_holding_ = false;
  std::string arguments_;
  std::string result_;
};

template <typename Writer>
void walk_timeline(analysis::TraceView& view, Writer& writer) {
  TimelineFeeder feeder(view, writer);
  Progress progress("Exporting the trace", view.unfiltered_calls());
  for (const trace::ThreadId thread : view.threads()) {
    writer.start_thread(thread);
    walk_thread(view, thread, feeder, {.progress = &progress});
  }
}

/// Where a link to a wait ends, so that it lies inside the call.
inline uint64_t last_moment_of(const trace::Wait& wait) { return wait.end - (wait.end > wait.start); }

struct CounterSample {
  std::string_view name;
  double value;
};

/// Nothing unless the function is a counter, and its arguments are a finite number.
inline std::optional<CounterSample> as_counter_sample(const trace::FunctionInfo& function,
                                                      std::string_view arguments) {
  if (function.pseudo != trace::PseudoKind::counter) return std::nullopt;
  double value = 0;
  const char* const end = arguments.data() + arguments.size();
  const std::from_chars_result parsed = std::from_chars(arguments.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value)) return std::nullopt;
  return CounterSample{pseudo_label(function.pseudo, function.symbol), value};
}

} // namespace tracer::views
