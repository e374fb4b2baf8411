#pragma once

#include "trace/encoding.h"
#include "trace/plain_event.h"

#include <algorithm>
#include <utility>

namespace tracer::trace {

inline std::string call_site_bytes(uint32_t id) {
  std::string bytes;
  put_varint(bytes, id);
  return bytes;
}

/// A run in which some entries have arguments or a call site, or some exits a result.
struct ValueRun {
  static constexpr size_t slack = 16;

  struct Values {
    const PlainEvent* event;
    const char* bytes; ///< The attachment, and then `slack` bytes that may be read.
    size_t size;
  };

  struct Site {
    const PlainEvent* entry;
    uint32_t id;
  };

  PlainRun calls;
  std::span<const Values> values = {}; ///< In the order of their events.
  std::span<const Site> sites = {};    ///< Likewise.

  /// Splits off the values and sites of `part`, and drops those before it. `calls` stay as they are.
  ValueRun take(const PlainRun& part) {
    const auto take_from = [&](auto& items, auto event_of) {
      const auto count_before = [&](const PlainEvent* end) {
        return std::ranges::find_if(items, [&](const auto& item) { return item.*event_of >= end; }) -
               items.begin();
      };
      items = items.subspan(count_before(part.events.data()));
      const size_t count = count_before(part.events.data() + part.events.size());
      return std::exchange(items, items.subspan(count)).first(count);
    };
    return {part, take_from(values, &Values::event), take_from(sites, &Site::entry)};
  }

  bool is_plain() const { return values.empty() && sites.empty(); }

  template <typename Sink>
  void send_to(Sink& sink) const {
    uint64_t time = calls.origin;
    const Site* site = sites.data();
    const PlainEvent* entry_with_site = sites.empty() ? nullptr : site->entry;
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
        if (&event == entry_with_site) [[unlikely]] {
          sink.attach(format::call_site, time, call_site_bytes(site->id));
          if (++site != sites.data() + sites.size()) entry_with_site = site->entry;
        }
      }
      next += has_values;
    }
  }
};

} // namespace tracer::trace
