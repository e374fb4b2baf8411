// For reading text from its start.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tracer {

/// The number that `text` starts with.
inline std::optional<uint64_t> leading_number(std::string_view text, int base = 10) {
  uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number, base).ec != std::errc())
    return std::nullopt;
  return number;
}

/// Removes and returns the part of `text` before `separator`, which it drops. Takes all if there is none.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
}

} // namespace tracer
