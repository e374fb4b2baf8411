#pragma once

#include "binary/values/capture_program.h"
#include "binary/values/layout.h"

namespace tracer::values {

/// What the steps of a program saw of the registers and the memory.
class Snapshot {
public:
  /// `output` comes from the traced program, and may be anything. It must outlive the lookups. Returns what
  /// follows the last step's bytes.
  std::string_view load(const Layout& layout, std::string_view output);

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
