#pragma once

#include "trace/source.h"

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace tracer::views {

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
