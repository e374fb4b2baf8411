// Reads a value's parts from a snapshot, for the printer and for conditions.
#pragma once

#include "binary/values/snapshot.h"

#include <bitset>

namespace tracer::values {

constexpr uint64_t low_bits(uint64_t number, uint32_t count) {
  return count >= 64 ? number : number & ((uint64_t{1} << count) - 1);
}

/// What a `number_or_address` stands for, if it is small enough to show in decimal.
std::optional<int64_t> as_small_number(std::string_view bytes);

/// A string, as far as it was recorded.
struct Text {
  enum State : uint8_t { whole, cut, null, unreadable, not_recorded };

  State state;
  std::string_view bytes = {};
  uint64_t address = 0; ///< If it has no bytes.
};

/// A value's bytes, as far as they are known. The `offset`s are those of its parts.
class Contents {
public:
  /// Nothing is known of a value that is larger than `max_value_size`.
  Contents(const Snapshot& snapshot, const Value& value);
  Contents(const Snapshot& snapshot, uint64_t address, uint32_t size);

  bool is_empty() const { return is_known_.none(); }
  /// A scalar's.
  std::optional<std::string_view> bytes(const Type& type, uint32_t offset) const;
  std::optional<uint64_t> number(const Type& type, uint32_t offset) const;
  /// With its sign extended. `offset` is that of its record.
  std::optional<uint64_t> bit_field(const Member& member, uint32_t offset) const;
  /// Nothing if the type is no string or array of characters, or its own bytes are unknown. The text may lie
  /// within these contents.
  std::optional<Text> text(const Type& type, uint32_t offset) const;

  /// Of `variants`, the one in use. Null if that is unknown.
  const Member* variant(const Type& type, uint32_t offset) const;
  /// Of an `outcome`, the member with errno if the call has failed. Otherwise null.
  const Member* failure(const Type& type, uint32_t offset) const;
  /// Of an `outcome`, the bytes that the call has read.
  std::optional<Text> bytes_read(const Type& type, uint32_t offset) const;
  /// Of an `optional_argument`, the member with the argument if it was given. Otherwise null.
  const Member* given_argument(const Type& type, uint32_t offset) const;

private:
  void load(uint64_t address, uint32_t size);
  std::optional<std::string_view> part(uint32_t offset, uint32_t size) const;
  std::optional<uint64_t> number(uint32_t offset, uint32_t size) const;
  Text text_at(uint64_t address, std::optional<uint64_t> length) const;

  const Snapshot* snapshot_;
  char bytes_[max_value_size] = {};
  std::bitset<max_value_size> is_known_;
};

/// One of the arguments that printf's format has asked for.
struct FormatArgument {
  const Type* type = nullptr; ///< Null for a string, and for the rest of them.
  std::string_view bytes = {};
  std::optional<Text> text = {};
};

/// Takes the first from what `Snapshot::format_arguments` gave. One with neither a type nor a text stands for
/// those that weren't recorded.
FormatArgument take_format_argument(std::string_view& arguments);

} // namespace tracer::values
