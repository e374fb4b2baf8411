// Puts a gap among one thread's filtered calls for each time that tracing was off, so that the calls which
// were open don't get that time as their own. The recorder and the readers both use it, after their `Stage`.
#pragma once

#include "trace/hidden_time.h"
#include "trace/plain_event.h"
#include "trace/select/selection.h"
#include "trace/value_run.h"

#include <optional>
#include <utility>

namespace tracer::select {

class OffGaps {
public:
  /// `gap_function` is called only when a gap is due. If it gives nothing, gaps are hidden.
  OffGaps(const Selection& selection, const TraceSwitch& tracing,
          std::function<std::optional<trace::FunctionId>()> gap_function)
      : selection_(selection), tracing_(tracing), gap_function_(std::move(gap_function)) {}

  /// Passes events on to `sink`, with the gaps between them.
  template <typename Sink>
  struct Adapter {
    OffGaps& gaps;
    Sink& sink;

    void enter(trace::FunctionId function, uint64_t time, trace::Opening opening) {
      gaps.advance(sink, time);
      gaps.just_entered_ = function;
      gaps.depth_++;
      sink.enter(function, time, opening);
    }

    void leave(uint64_t time, trace::Ending ending) {
      gaps.advance(sink, time);
      gaps.just_entered_.reset();
      gaps.depth_--;
      sink.leave(time, ending);
    }

    void attach(trace::format::Attachment kind, uint64_t time, std::string_view bytes) {
      gaps.advance(sink, time);
      sink.attach(kind, time, bytes);
    }

    void caller(trace::FunctionId function, uint64_t time) {
      if constexpr (requires { sink.caller(function, time); }) {
        gaps.advance(sink, time);
        sink.caller(function, time);
      }
    }

    void color(uint32_t conditions, uint64_t time) {
      if constexpr (requires { sink.color(conditions, time); }) sink.color(conditions, time);
    }

    void append(trace::PlainRun run) {
      if (gaps.tracing_.first_time(false, run.origin) < run.end) {
        for (const trace::PlainEvent event : run.events) event.send_to(*this, run.origin += event.step);
        return;
      }
      gaps.advance(sink, run.origin);
      gaps.pass(run);
      sink.append(run);
    }

    void append(const trace::ValueRun& run) {
      if (gaps.tracing_.first_time(false, run.calls.origin) < run.calls.end) return run.send_to(*this);
      gaps.advance(sink, run.calls.origin);
      gaps.pass(run.calls);
      sink.append(run);
    }
  };

  /// The thread has no event before `time`. Writes the gaps until then, and the entry of one that goes on.
  template <typename Sink>
  void catch_up(Sink& sink, uint64_t time) {
    if (time > time_) add_gaps(sink, time, !tracing_.is_on(time));
  }

  /// The thread has no more events.
  template <typename Sink>
  void finish(Sink& sink) {
    advance(sink, time_);
  }

private:
  /// Between two events. The last covers the rest, or idle threads would each repeat a busy one's switching.
  static constexpr int most_gaps = 16;

  template <typename Sink>
  void advance(Sink& sink, uint64_t time) {
    if (open_start_ || !tracing_.is_always_on()) [[unlikely]]
      add_gaps(sink, time, false);
    time_ = time;
  }

  template <typename Sink>
  void add_gaps(Sink& sink, uint64_t until, bool leaves_last_open) {
    // Nothing is missing from a sleep, or from another gap.
    const bool is_in_event =
        just_entered_ && selection_.pseudo_kind(*just_entered_) != trace::PseudoKind::none;
    for (int count = 1; !is_in_event && (open_start_ || tracing_.first_time(false, time_) < until); count++) {
      if (!open_start_) open_start_ = time_ = tracing_.first_time(false, time_);
      time_ = std::max(*open_start_,
                       count == most_gaps ? until : std::min(until, tracing_.first_time(true, time_)));
      const uint64_t duration = time_ - *open_start_;
      if (const auto function = has_entered_gap_ ? std::nullopt : shown_function(duration)) {
        sink.enter(*function, *open_start_, trace::Opening::called);
        has_entered_gap_ = true;
      }
      if (leaves_last_open && time_ == until) return;
      if (std::exchange(has_entered_gap_, false))
        sink.leave(time_, trace::Ending::returned);
      else
        trace::attach_hidden_time(sink, time_, duration);
      open_start_.reset();
    }
    time_ = until;
  }

  void pass(const trace::PlainRun& run);
  /// Nothing if the filters hide a gap here.
  std::optional<trace::FunctionId> shown_function(uint64_t duration) const;

  const Selection& selection_;
  const TraceSwitch& tracing_;
  std::function<std::optional<trace::FunctionId>()> gap_function_;
  uint64_t time_ = UINT64_MAX; ///< Up to which gaps have been found. None comes before the first event.
  int64_t depth_ = 0;          ///< Right only if a filter needs it: see `pass`.
  std::optional<trace::FunctionId> just_entered_;
  std::optional<uint64_t> open_start_; ///< Of a gap that goes on.
  bool has_entered_gap_ = false;
};

} // namespace tracer::select
