#pragma once

#include "binary/values/capture_program.h"
#include "binary/values/layout.h"

#include <cstring>

namespace tracer::values {

/// Of its first eight bytes, the lowest first.
inline uint64_t number_in(std::string_view bytes) {
  uint64_t number = 0;
  if (bytes.size() >= sizeof number)
    std::memcpy(&number, bytes.data(), sizeof number);
  else
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

/// Takes a step's bytes off the front of `output`.
inline std::string_view take_bytes_of(const abi::Step& step, std::string_view& output) {
  if (output.empty()) return {};
  const uint8_t size = step.has_count() ? static_cast<uint8_t>(output.front()) : step.size;
  const std::string_view bytes = output.substr(step.has_count(), size);
  output.remove_prefix(step.has_count() + bytes.size());
  return bytes;
}

/// What the steps of a program saw of the registers and the memory.
class Snapshot {
public:
  /// `output` comes from the traced program, and may be anything. It must outlive the lookups. Returns what
  /// follows the last step's bytes.
  std::string_view load(const Layout& layout, std::string_view output);

  uint32_t word_size() const { return word_size_; }
  std::optional<uint8_t> byte_at(Place place) const;
  /// `abi::FormatArgument`s.
  std::string_view format_arguments() const { return format_arguments_; }
  /// The bytes from `address` on. None if it couldn't be read, and nothing if that wasn't tried.
  std::optional<std::string_view> memory_at(uint64_t address) const;

private:
  struct Region {
    abi::Source source; ///< `pointee` for strings too.
    uint64_t start;
    std::string_view bytes;
  };

  std::vector<Region> regions_;
  std::string_view format_arguments_;
  uint32_t word_size_ = 0;
};

} // namespace tracer::values
