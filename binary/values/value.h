// Where each byte of a value is.
#pragma once

#include "binary/values/type.h"

#include <algorithm>
#include <compare>
#include <string>

namespace tracer::values {

struct Place {
  /// From `general` on these are `abi::Source`s, and `index` counts their bytes. Traces hold these numbers.
  enum Space : uint8_t {
    nowhere,
    constant,
    general,
    vector,
    frame,
    stack,
    result_address,
    error_number = 12
  };

  Space space = nowhere;
  int32_t index = 0;          ///< A constant's value.
  bool is_lowest_bit = false; ///< The other seven bits don't belong to it.

  explicit operator bool() const { return space != nowhere; }
  Place operator+(int64_t distance) const { return {space, static_cast<int32_t>(index + distance)}; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads a defaulted <=>
  auto operator<=>(const Place&) const = default;
};

struct Value {
  const Type* type = &unknown_type();
  std::vector<Place> bytes = {}; ///< Those beyond the end are nowhere.
  bool is_indirect = false;      ///< `bytes` are those of its address.
  /// A parameter's, for conditions. One that a spec describes has a name such as `@arg2`.
  std::string name = {};

  /// Says that `size` bytes, from `offset` on, lie side by side.
  void put(uint32_t offset, Place first, uint32_t size) {
    const uint32_t end = std::min(offset + size, is_indirect ? 8 : std::min(type->size, max_value_size));
    bytes.resize(std::max<size_t>(bytes.size(), end));
    for (uint32_t i = offset; i < end; i++) bytes[i] = first + (i - offset);
  }

  bool is_anywhere() const {
    return std::ranges::any_of(bytes, [](Place place) { return static_cast<bool>(place); });
  }
};

/// What is recorded of each call of a function.
struct CallValues {
  std::vector<Value> arguments;
  bool is_variadic = false;
  std::optional<Value> result;
  /// Where the address of an indirect result is on entry, or that of a buffer and then one more word. At the
  /// exit they are in `Place::result_address`.
  Value result_address;
  bool ends_in_format = false; ///< The last argument is printf's format, whose own arguments are wanted.
  Value format_list = {};      ///< The `va_list` that has those, if one does.
};

} // namespace tracer::values
