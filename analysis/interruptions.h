#pragma once

#include "analysis/trace_view.h"

namespace tracer::analysis {

/// When a thread didn't run the program's code, or isn't known to have. Filters may hide the events that say
/// so, so this reads the thread for itself, alongside a visitor.
class Interruptions {
public:
  Interruptions(TraceView& view, trace::ThreadId thread);

  /// `time` must never decrease.
  void advance_to(uint64_t time);

  /// A clock that stands still while the thread is off the CPU, waits for the recorder, or is in a gap.
  uint64_t cpu_time() const { return cpu_time_; }
  /// Changes whenever calls may have been missed.
  uint64_t gaps() const { return gaps_; }

private:
  void take(const trace::Event& event);
  void run_until(uint64_t time);

  const TraceView& view_;
  std::unique_ptr<trace::EventReader> reader_;
  std::span<const trace::Event> unread_;
  bool has_ended_ = false;
  uint64_t time_ = 0;
  uint64_t cpu_time_ = 0;
  uint64_t cpu_time_asked_ = 0; ///< At the last `advance_to`.
  uint64_t gaps_ = 0;
  uint32_t open_events_ = 0; ///< An interruption, and what is open beneath it.
};

} // namespace tracer::analysis
