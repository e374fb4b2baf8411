#pragma once

#include "binary/values/capture_program.h"

#include <span>

namespace tracer::values {

/// What the steps of a program saw of the registers and the memory.
class Snapshot {
public:
  /// `output` comes from the traced program, and may be anything. It must outlive the lookups.
  void load(std::span<const abi::Step> steps, std::string_view output, uint32_t word_size);

  std::optional<uint8_t> byte_at(Place place) const;
  /// The bytes from `address` on. None if it couldn't be read, and nothing if that wasn't tried.
  std::optional<std::string_view> memory_at(uint64_t address) const;

private:
  struct Region {
    abi::Source source; ///< `pointee` for strings too.
    uint64_t start;
    std::string_view bytes;
  };

  std::vector<Region> regions_;
};

} // namespace tracer::values
