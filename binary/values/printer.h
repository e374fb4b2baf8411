#pragma once

#include "binary/values/snapshot.h"

#include <bitset>
#include <functional>

namespace tracer::values {

/// The name of the function that starts at an address, or nothing.
using FunctionNamer = std::function<std::string(uint64_t address)>;

/// Turns values into the text that a trace holds. docs/values.md shows each kind.
class Printer {
public:
  Printer(const Snapshot& snapshot, uint32_t word_size, const FunctionNamer& name_function)
      : snapshot_(snapshot), word_size_(word_size), name_function_(name_function) {}

  std::string arguments(const CallValues& values);
  std::string result(const Value& value);

private:
  /// A value's bytes, as far as they are known.
  struct Contents {
    char bytes[max_value_size] = {};
    std::bitset<max_value_size> is_known;

    std::optional<std::string_view> part(uint32_t offset, uint32_t size) const;
    std::optional<uint64_t> number(uint32_t offset, uint32_t size) const;
  };

  Contents contents_at(uint64_t address, uint32_t size) const;
  void print(const Value& value);
  void print(const Type& type, const Contents& contents, uint32_t offset);
  void print_scalar(const Type& type, std::string_view bytes);
  void print_address(uint64_t address);
  void print_enumerator(const Type& type, std::string_view bytes);
  void print_string(uint64_t address, std::optional<uint64_t> length);
  void print_members(const Type& type, const Contents& contents, uint32_t offset, std::string_view brackets);
  void print_bit_field(const Member& member, const Contents& contents, uint32_t offset);
  void print_variant(const Type& type, const Contents& contents, uint32_t offset);

  const Snapshot& snapshot_;
  uint32_t word_size_;
  const FunctionNamer& name_function_;
  std::string out_;
};

} // namespace tracer::values
