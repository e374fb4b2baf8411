#pragma once

#include "trace/format.h"
#include "trace/plain_event.h"

namespace tracer::trace {

/// A run in which some entries have arguments, or some exits a result.
struct ValueRun {
  struct Values {
    const PlainEvent* event;
    const char* bytes; ///< The attachment.
    size_t size;
  };

  PlainRun calls;
  std::span<const Values> values; ///< In the order of their events.

  template <typename Sink>
  void send_to(Sink& sink) const {
    uint64_t time = calls.origin;
    const Values* next = values.data();
    for (const PlainEvent& event : calls.events) {
      time += event.step;
      const bool has_values = next != values.data() + values.size() && next->event == &event;
      if (event.subject == PlainEvent::exit) {
        if (has_values) sink.attach(format::result_bytes, time, {next->bytes, next->size});
        sink.leave(time, Ending::returned);
      } else {
        sink.enter(event.subject, time, Opening::called);
        if (has_values) sink.attach(format::argument_bytes, time, {next->bytes, next->size});
      }
      next += has_values;
    }
  }
};

} // namespace tracer::trace
