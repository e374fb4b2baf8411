// Arithmetic on numbers that came from a file.
#pragma once

#include "utils/error.h"

#include <cstdint>
#include <string_view>
#include <utility>

namespace tracer {

/// `what` names the quantity in the error, as in "the chunk's size".
inline uint64_t checked_add(uint64_t a, uint64_t b, std::string_view what = "a size") {
  uint64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("{} is too large ({} + {})", what, a, b);
  return sum;
}

/// Converts between integer types, and fails if the value would change.
template <typename To, typename From>
To checked_cast(From value, std::string_view what = "a number") {
  if (!std::in_range<To>(value)) fail("{} is out of range ({})", what, value);
  return static_cast<To>(value);
}

inline uint64_t saturating_add(uint64_t a, uint64_t b) {
  uint64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

/// Whether `size` bytes at `offset` lie within `total` bytes.
constexpr bool fits_within(uint64_t offset, uint64_t size, uint64_t total) {
  return offset <= total && size <= total - offset;
}

} // namespace tracer
