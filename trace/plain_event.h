#pragma once

#include "trace/model.h"

#include <span>

namespace tracer::trace {

/// A new call of a real function, or a return. Nearly every event is one, so they are passed on in runs.
struct PlainEvent {
  static constexpr uint32_t exit = 1U << 31;

  uint32_t step;    ///< Nanoseconds since the previous event.
  uint32_t subject; ///< The function that is entered, or `exit`.

  /// All ones for an exit, and otherwise zero. No processor can predict which comes next.
  int64_t exit_mask() const { return static_cast<int32_t>(subject) >> 31; }

  template <typename Sink>
  void send_to(Sink& sink, uint64_t time) const {
    if (subject == exit)
      sink.leave(time, Ending::returned);
    else
      sink.enter(subject, time, Opening::called);
  }
};

struct PlainRun {
  uint64_t origin; ///< What the first step counts from: no earlier than any event before.
  std::span<const PlainEvent> events;
  uint64_t end; ///< The time of the last.
};

} // namespace tracer::trace
