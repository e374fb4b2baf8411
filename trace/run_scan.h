#pragma once

#include "trace/plain_event.h"

#include <algorithm>
#include <array>

namespace tracer::trace {

/// Steps over the whole calls among some plain events, and finds the calls that stay open.
class RunScan {
public:
  static constexpr size_t max_depth = 64;

  struct Call {
    uint64_t start;
    FunctionId function;
    uint32_t index; ///< Of its entry.
  };

  /// Stops before the exit of a call that was entered earlier, an entry beneath `levels` others, or an event
  /// for which `stops(event, duration, level)` holds. An entry's duration is zero, and so is an outermost
  /// call's level.
  template <typename Stops>
  void scan(uint64_t origin, std::span<const PlainEvent> events, size_t levels, Stops stops) {
    levels = std::min(levels, max_depth);
    // Without branches: an entry writes at `depth`, and an exit just below it, where nothing is read again.
    size_t depth = 0;
    uint32_t count = 0;
    uint64_t time = origin;
    for (const PlainEvent event : events) {
      const size_t level = depth + event.exit_mask();
      const uint64_t now = time + event.step;
      if (level >= levels || stops(event, (now - calls_[level].start) & event.exit_mask(), level)) break;
      calls_[level] = {now, event.subject, count++};
      depth = level + event.exit_mask() + 1;
      time = now;
    }
    depth_ = depth;
    passed_ = {origin, events.first(count), time};
  }

  /// The events before it stopped.
  const PlainRun& passed() const { return passed_; }
  /// Outermost first.
  std::span<const Call> open_calls() const { return std::span(calls_).first(depth_); }

private:
  std::array<Call, max_depth> calls_ = {};
  size_t depth_ = 0;
  PlainRun passed_ = {};
};

} // namespace tracer::trace
