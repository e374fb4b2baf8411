#pragma once

#include "trace/model.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace tracer::views {

struct CounterSample {
  std::string_view name;
  double value;
};

/// An event that is called `counter:NAME`, and has a number for its arguments, sets that counter.
inline std::optional<CounterSample> as_counter_sample(std::string_view event, std::string_view arguments) {
  constexpr std::string_view prefix = trace::counter_event_prefix;
  double value = 0;
  const char* const end = arguments.data() + arguments.size();
  const std::from_chars_result parsed = std::from_chars(arguments.data(), end, value);
  if (!event.starts_with(prefix) || parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(value))
    return std::nullopt;
  return CounterSample{event.substr(prefix.size()), value};
}

} // namespace tracer::views
