#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tracer::trace {

/// Collects what is wrong with a file, each place once however often it is read.
class Damage {
public:
  /// Notes that `size` bytes at `offset` can't be used. `lost` completes "bytes ... are damaged: ".
  void add(uint64_t offset, uint64_t size, std::string lost);

  uint64_t bytes() const { return bytes_; }
  /// A sentence for each of the first few places, and one for the rest.
  std::vector<std::string> sentences() const;

private:
  struct Place {
    uint64_t size;
    std::string lost;
  };

  std::map<uint64_t, Place> places_;
  uint64_t bytes_ = 0;
};

} // namespace tracer::trace
